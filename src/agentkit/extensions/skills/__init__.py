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
from agentkit.extensions.skills.loading import Skill, SkillCatalog
from agentkit.i18n import _

LISTING_BYTES = 8000

_MAX_MATCHES = 15


class Skills(Extension):
    """Offers skills to the model as tools, and to the user as slash commands."""

    def folders(self) -> Folders:
        return Folders(readable=[*self._plugin_roots, *self._extension_roots.values()])

    def prompt(self) -> str:
        if not self._for_model:
            return ""
        if self._is_too_long_to_list:
            return "# Skills\nYou have many. Before a task, look for one with find_skill."
        return f"# Skills\nWhen one fits, load it with the skill tool.\n{_listing(self._for_model)}"

    def offers(self, tool: str) -> bool:
        if tool == "find_skill":
            return self._is_too_long_to_list
        return bool(self._for_model)

    def subagents(self) -> Iterator[Subagent]:
        """The plugins' subagents. One whose name is not unique gets its plugin's as a prefix."""
        counts = Counter(subagent.name for subagent in self.agent.subagents)
        counts.update(subagent.name for _plugin, subagent in self._catalog.subagents)
        for plugin, subagent in self._catalog.subagents:
            if counts[subagent.name] == 1:
                yield subagent
            else:
                yield replace(subagent, name=f"{plugin}:{subagent.name}")

    def commands(self) -> Iterator[SlashCommand]:
        for name, skill in self._by_name.items():
            if not skill.is_user_invocable:
                continue
            run = partial(self._expand, skill)
            yield SlashCommand(name, skill.description, run)
            if name != skill.full_name:
                yield SlashCommand(skill.full_name, skill.description, run)

    def check(self) -> Iterator[Finding]:
        for warning in self._catalog.warnings:
            yield Finding("warning", warning)
        for wanted in self.agent.skills or ():
            if not any(_matches(skill, wanted) for skill in self._catalog.skills):
                yield Finding(
                    "error", f"The agent names the skill '{wanted}', which no plugin root has."
                )
        counts = Counter(skill.full_name for skill in self._catalog.skills)
        for name, count in counts.items():
            if count > 1:
                yield Finding(
                    "warning", f"Several skills or commands are named {name}. The first is used."
                )

    @tool(
        effect="read",
        label=lambda args: _("Load the skill {name}", name=args["name"]),
        result_line=lambda text: "",
    )
    async def skill(self, name: str, arguments: str = "") -> str:
        """Load a skill's instructions, and then follow them."""
        name = name.removeprefix("/")
        for listed_name, skill in self._for_model.items():
            if name in (listed_name, skill.full_name):
                return await self._expand(skill, arguments)
        raise ToolError(f"There is no skill '{name}'. The nearest:\n{self.find_skill(name)}")

    @tool(effect="read", label=lambda args: _("Search for {text}", text=args["query"]))
    def find_skill(self, query: str) -> str:
        """Search your skills by what they are for."""
        words = query.casefold().replace("-", " ").split()
        scores = {}
        for name, skill in self._for_model.items():
            text = f"{name} {skill.description}".casefold()
            score = sum(word in text for word in words)
            if score:
                scores[name] = score
        best = sorted(scores, key=lambda name: -scores[name])[:_MAX_MATCHES]
        return _listing({name: self._for_model[name] for name in best}) or "None matches."

    async def _expand(self, skill: Skill, arguments: str) -> str:
        variables = {
            "CLAUDE_PROJECT_DIR": str(self.settings.project),
            "CLAUDE_SESSION_ID": self.run.id,
        }
        return await expand(skill, arguments, variables, self._run_shell)

    async def _run_shell(self, command: str) -> str:
        """Run a command from a skill's body through the Bash tool, if that is allowed."""
        is_live = hasattr(self, "session")  # A server shows skills to its clients outside any run.
        if not (self.settings.skill_shell and is_live and "Bash" in self.session.status().tools):
            return f"(not run, because that needs skill_shell = true and Bash: {command})"
        return (await self.session.call_tool("Bash", command=command)).text

    @property
    def _plugin_roots(self) -> list[Path]:
        return [self.path(root) for root in self.settings.plugin_roots]

    @property
    def _extension_roots(self) -> dict[str, Path]:
        """The plugin root of each extension that has one, by the extension's name."""
        roots = {}
        for name, extension in self.extensions.items():
            if extension.plugin_root:
                roots[name] = extension.plugin_root
        return roots

    @cached_property
    def _catalog(self) -> SkillCatalog:
        catalog = SkillCatalog(self.files)
        for name, root in self._extension_roots.items():
            catalog.add_root(root, name)
        for root in self._plugin_roots:
            catalog.add_root(root)
        for folder in self.trusted_skill_dirs:
            catalog.add_skills(folder, "project", self.settings.project)
        return catalog

    @cached_property
    def _by_name(self) -> dict[str, Skill]:
        """The enabled skills: by name where that is unique, and otherwise by full name."""
        enabled: dict[str, Skill] = {}
        for skill in self._catalog.skills:
            if self._is_enabled(skill):
                enabled.setdefault(skill.full_name, skill)
        counts = Counter(skill.name for skill in enabled.values())
        by_name = {}
        for skill in enabled.values():
            if counts[skill.name] == 1:
                by_name[skill.name] = skill
            else:
                by_name[skill.full_name] = skill
        return by_name

    def _is_enabled(self, skill: Skill) -> bool:
        """Whether the agent's `skills` admits it. An extension's own skills are always on."""
        globs = self.agent.skills
        if globs is None or skill.root in self._extension_roots.values():
            return True
        return any(_matches(skill, glob) for glob in globs)

    @cached_property
    def _for_model(self) -> dict[str, Skill]:
        """The skills that the model may load."""
        return {name: skill for name, skill in self._by_name.items() if skill.is_model_invocable}

    @cached_property
    def _is_too_long_to_list(self) -> bool:
        return len(_listing(self._for_model).encode()) > LISTING_BYTES


def _matches(skill: Skill, glob: str) -> bool:
    return fnmatchcase(skill.name, glob) or fnmatchcase(skill.full_name, glob)


def _listing(skills: dict[str, Skill]) -> str:
    return "\n".join(f"- {name}: {skill.description}" for name, skill in skills.items())
