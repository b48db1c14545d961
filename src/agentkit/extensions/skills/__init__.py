"""Skills, commands and subagents that people have already written, loaded by the host.

The engine's own loader would let a skill approve tools in advance, and start a shell unseen.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path

from agentkit import Finding, Subagent, ToolError, tool
from agentkit.extending import Extension, Folders, SlashCommand
from agentkit.extensions.skills.expansion import expand
from agentkit.extensions.skills.loading import Shelf, Skill
from agentkit.i18n import _

LISTING_BYTES = 8000

_FOUND = 15


class Skills(Extension):
    def folders(self) -> Folders:
        return Folders(readable=[*self._roots, *self._built_in.values()])

    def prompt(self) -> str:
        if not self._for_model:
            return ""
        if self._is_long:
            return "# Skills\nYou have many. Before a task, look for one with find_skill."
        return f"# Skills\nWhen one fits, load it with the skill tool.\n{_listing(self._for_model)}"

    def offers(self, tool: str) -> bool:
        return self._is_long if tool == "find_skill" else bool(self._for_model)

    def subagents(self) -> Iterator[Subagent]:
        counts = Counter(
            [s.name for s in self.agent.subagents] + [s.name for _, s in self._shelf.subagents]
        )
        for plugin, found in self._shelf.subagents:
            yield (
                found if counts[found.name] == 1 else replace(found, name=f"{plugin}:{found.name}")
            )

    def commands(self) -> Iterator[SlashCommand]:
        for name, skill in self._named.items():
            if not skill.says("user-invocable", False):
                for typed in dict.fromkeys((name, skill.full_name)):
                    yield SlashCommand(typed, skill.description, partial(self._expanded, skill))

    def check(self) -> Iterator[Finding]:
        yield from (Finding("warning", warning) for warning in self._shelf.warnings)
        for wanted in self.agent.skills or ():
            if not any(_is_named(skill, wanted) for skill in self._shelf.skills):
                yield Finding(
                    "error", f"The agent names the skill '{wanted}', which no plugin root has."
                )
        for name, count in Counter(skill.full_name for skill in self._shelf.skills).items():
            if count > 1:
                yield Finding(
                    "warning", f"Several skills or commands are named {name}. The first is used."
                )

    @tool(
        effect="read",
        label=lambda a: _("Load the skill {name}", name=a["name"]),
        result_line=lambda text: "",
    )
    async def skill(self, name: str, arguments: str = "") -> str:
        """Load a skill's instructions, and then follow them."""
        name = name.removeprefix("/")
        for known, skill in self._for_model.items():
            if name in (known, skill.full_name):
                return await self._expanded(skill, arguments)
        raise ToolError(f"There is no skill '{name}'. The nearest:\n{self.find_skill(name)}")

    @tool(effect="read", label=lambda a: _("Search for {text}", text=a["query"]))
    def find_skill(self, query: str) -> str:
        """Search your skills by what they are for."""
        words = query.casefold().replace("-", " ").split()
        scores = {
            n: sum(w in f"{n} {s.description}".casefold() for w in words)
            for n, s in self._for_model.items()
        }
        best = sorted(filter(scores.__getitem__, scores), key=lambda name: -scores[name])[:_FOUND]
        return _listing({name: self._for_model[name] for name in best}) or "None matches."

    async def _expanded(self, skill: Skill, arguments: str) -> str:
        places = {
            "CLAUDE_PROJECT_DIR": str(self.settings.project),
            "CLAUDE_SESSION_ID": self.run.id,
        }
        return await expand(skill, arguments, places, self._shell)

    async def _shell(self, command: str) -> str:
        is_live = hasattr(self, "session")  # A server shows skills to its clients outside any run.
        if not (self.settings.skill_shell and is_live and "Bash" in self.session.status().tools):
            return f"(not run, because that needs skill_shell = true and Bash: {command})"
        return (await self.session.call_tool("Bash", command=command)).text

    @property
    def _roots(self) -> list[Path]:
        return [self.path(root) for root in self.settings.plugin_roots]

    @property
    def _built_in(self) -> dict[str, Path]:
        return {name: e.plugin_root for name, e in self.extensions.items() if e.plugin_root}

    @cached_property
    def _shelf(self) -> Shelf:
        shelf = Shelf(self.files)
        for name, root in self._built_in.items():
            shelf.add_root(root, name)
        for root in self._roots:
            shelf.add_root(root)
        for folder in self.trusted_skill_dirs:
            shelf.add_skills(folder, "project", self.settings.project)
        return shelf

    @cached_property
    def _named(self) -> dict[str, Skill]:
        """Each by its own name where that is unique, and otherwise with its plugin's."""
        wanted, kept = self.agent.skills, dict[str, Skill]()
        for skill in self._shelf.skills:
            is_an_extensions = skill.root in self._built_in.values()
            if wanted is None or is_an_extensions or any(_is_named(skill, name) for name in wanted):
                kept.setdefault(skill.full_name, skill)
        counts = Counter(skill.name for skill in kept.values())
        return {s.name if counts[s.name] == 1 else s.full_name: s for s in kept.values()}

    @cached_property
    def _for_model(self) -> dict[str, Skill]:
        return {
            n: s for n, s in self._named.items() if not s.says("disable-model-invocation", True)
        }

    @cached_property
    def _is_long(self) -> bool:
        return len(_listing(self._for_model).encode()) > LISTING_BYTES


def _is_named(skill: Skill, glob: str) -> bool:
    return fnmatchcase(skill.name, glob) or fnmatchcase(skill.full_name, glob)


def _listing(skills: dict[str, Skill]) -> str:
    return "\n".join(f"- {name}: {skill.description}" for name, skill in skills.items())
