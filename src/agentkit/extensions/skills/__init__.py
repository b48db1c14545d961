"""Skills, commands and subagents that people have already written, loaded by the host.

The engine's own loader would let a skill approve tools in advance, and start a shell unseen.
"""

import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path

from agentkit import Finding, Subagent, ToolError, tool
from agentkit.extending import Extension, Folders, PluginFolder, SlashCommand
from agentkit.extensions.skills import accounting
from agentkit.extensions.skills.attachments import attachments
from agentkit.extensions.skills.expansion import Template, has_commands
from agentkit.extensions.skills.loading import SkillCatalog
from agentkit.extensions.skills.omissions import Omissions
from agentkit.extensions.skills.skill import Skill
from agentkit.extensions.skills.subagents import SubagentFile
from agentkit.i18n import _

LISTING_BYTES = 8000

_MAX_MATCHES = 15
_OPTION = re.compile(r"\$\{(user_config\.\w+)\}")


class Skills(Extension):
    """Offers skills to the model as tools, and to the user as slash commands."""

    def folders(self) -> Folders:
        readable = [*self._plugin_roots, *self._extension_roots.values()]
        for folder in self.trusted_skill_dirs:
            # Listing these makes them read-only: a subagent's file says which tools it has.
            if folder.name != "skills" and folder.resolve().is_relative_to(self.settings.project):
                readable.append(folder)
        return Folders(readable=readable)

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
        """The subagents of the files. One whose name is not unique goes by its full name."""
        found = self._catalog.subagents.values()
        counts = Counter(file.name for file in found)
        for declared in self.agent.subagents:
            counts[declared if isinstance(declared, str) else declared.name] += 1
        for file in found:
            name = file.name if counts[file.name] == 1 else file.full_name
            yield file.as_subagent(name, self._subagent_prompt(file))

    def commands(self) -> Iterator[SlashCommand]:
        for name, skill in self._by_any_name.items():
            if skill.is_user_invocable:
                yield SlashCommand(name, skill.help, partial(self._expand, skill, is_typed=True))

    def left_out(self) -> list[str]:
        return self._omissions.in_brief()

    def check(self) -> Iterator[Finding]:
        catalog = self._catalog
        yield from accounting.loaded(self._in_use, self.files)
        unwanted = [name for name, skill in catalog.skills.items() if not self._is_enabled(skill)]
        if unwanted:
            yield Finding("ok", f"Not among the agent's `skills`: {', '.join(unwanted)}.")
        if catalog.passed_over:
            yield Finding("ok", f"Passed over: {', '.join(catalog.passed_over)}.")
        if self._omissions.is_long:
            for omission in self._omissions.in_full():
                yield Finding("warning", omission)
        yield from accounting.style_faults(self._in_use)
        for wanted in self.agent.skills or ():
            if not any(_matches(skill, wanted) for skill in catalog.skills.values()):
                yield Finding(
                    "error", f"The agent names the skill '{wanted}', which no plugin root has."
                )

    @tool(
        effect="read",
        label=lambda args: _("Load the skill {name}", name=args["name"]),
        result_line=lambda text: "",
    )
    async def skill(self, name: str, arguments: str = "") -> str:
        """Load a skill's instructions, and then follow them."""
        name = name.removeprefix("/")
        skill = self._by_any_name.get(name)
        if skill and skill.is_model_invocable:
            return await self._expand(skill, arguments, is_typed=False)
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

    async def _expand(self, skill: Skill, arguments: str, *, is_typed: bool) -> str:
        """The prompt for a skill. Only a person's arguments can name a file to attach."""
        variables = self._variables(skill.plugin, skill.path)
        template = Template(variables, arguments, skill.argument_names)
        parts = [_heading(skill), await template.expand(skill.document.body, self._run_shell)]
        if arguments and not template.has_placed_arguments:
            parts.append(f"ARGUMENTS: {arguments}")
        if self._is_live:
            for_paths = template if is_typed else Template(variables)
            parts += attachments(skill, for_paths, self.agent.files)
        return "\n\n".join(parts)

    async def _run_shell(self, command: str) -> str:
        """Run a command from a skill's body through the Bash tool, if that is allowed."""
        if not (
            self.settings.skill_shell and self._is_live and "Bash" in self.session.status().tools
        ):
            return f"(not run, because that needs skill_shell = true and Bash: {command})"
        return (await self.session.call_tool("Bash", command=command)).text

    @property
    def _is_live(self) -> bool:
        """Whether there is a run. A server shows skills to its clients outside any."""
        return hasattr(self, "session")

    def _variables(self, plugin: PluginFolder, path: Path) -> dict[str, str]:
        variables = {
            "CLAUDE_PROJECT_DIR": str(self.settings.project),
            "CLAUDE_SESSION_ID": self.run.id,
            "CLAUDE_EFFORT": self.settings.effort or "default",
            "CLAUDE_SKILL_DIR": str(path.parent),
            "CLAUDE_PLUGIN_ROOT": str(plugin.root),
            "CLAUDE_PLUGIN_DATA": str(self.data_dir / plugin.data_name),
        }
        for key, option in plugin.options.items():
            default = plugin.default_of(key)
            if default is not None and not option.get("sensitive"):
                variables[f"user_config.{key}"] = default
        return variables

    def _subagent_prompt(self, file: SubagentFile) -> str:
        """Its body, and then each skill that it starts with. No command in those is run."""
        parts = [Template(self._variables(file.plugin, file.path)).fill(file.document.body)]
        for name in file.skills:
            if skill := self._preloaded(name, file):
                template = Template(self._variables(skill.plugin, skill.path))
                parts += [_heading(skill), template.fill(skill.document.body)]
        return "\n\n".join(parts)

    def _preloaded(self, name: str, file: SubagentFile) -> Skill | None:
        """The skill that a subagent means by a name: its own plugin's, if that has one."""
        skill = self._by_any_name.get(f"{file.plugin.name}:{name}") or self._by_any_name.get(name)
        return skill if skill and skill.is_model_invocable else None

    @property
    def _in_use(self) -> list[Skill | SubagentFile]:
        return [*self._by_name.values(), *self._catalog.subagents.values()]

    @cached_property
    def _omissions(self) -> Omissions:
        """The catalog's, and then what the files in use ask for in vain."""
        omissions = self._catalog.omissions
        for one in self._in_use:
            for reason in (*one.unused(), *self._unmet_needs(one)):
                omissions.add(reason, one.full_name)
        for name, root in self._extension_roots.items():
            if (root / ".mcp.json").exists():
                omissions.add("An extension's .mcp.json is not read", name)
        return omissions

    def _unmet_needs(self, one: Skill | SubagentFile) -> Iterator[str]:
        body = one.document.body
        if isinstance(one, SubagentFile):
            for name in one.skills:
                if self._preloaded(name, one) is None:
                    yield f"The skill '{name}' is not there for a subagent to start with"
        elif not self.settings.skill_shell and has_commands(body):
            yield "A skill's shell commands are not run without skill_shell = true"
        if "${CLAUDE_PLUGIN_DATA}" in body:
            yield "Only a plugin's servers can reach ${CLAUDE_PLUGIN_DATA}"
        for option in _OPTION.findall(body):
            if option not in self._variables(one.plugin, one.path):
                yield f"${{{option}}} is left as written, for want of a default that may be shown"

    @property
    def _plugin_roots(self) -> list[Path]:
        return list(dict.fromkeys(map(self.path, self.settings.plugin_roots)))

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
            catalog.add_project_folder(folder, self.settings.project)
        return catalog

    @cached_property
    def _by_name(self) -> dict[str, Skill]:
        """The enabled skills: by name where that is unique, and otherwise by full name."""
        enabled = [skill for skill in self._catalog.skills.values() if self._is_enabled(skill)]
        counts = Counter(skill.name for skill in enabled)
        by_name = {}
        for skill in enabled:
            is_unique = counts[skill.name] == 1 and skill.name not in self._catalog.skills
            by_name[skill.name if is_unique else skill.full_name] = skill
        return by_name

    @cached_property
    def _by_any_name(self) -> dict[str, Skill]:
        """The enabled skills, under every name that invokes one."""
        names = {}
        for name, skill in self._by_name.items():
            names[name] = skill
            names[skill.full_name] = skill
        for skill in self._by_name.values():
            if skill.declared_name != skill.name:
                names.setdefault(skill.declared_name, skill)
                names.setdefault(f"{skill.plugin.name}:{skill.declared_name}", skill)
        return names

    def _is_enabled(self, skill: Skill) -> bool:
        """Whether the agent's `skills` admits it. An extension's own skills are always on."""
        globs = self.agent.skills
        if globs is None or skill.plugin.root in self._extension_roots.values():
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


def _heading(skill: Skill) -> str:
    return f"Follow the skill '{skill.name}', from {skill.path.parent}:"


def _listing(skills: dict[str, Skill]) -> str:
    return "\n".join(f"- {name}: {skill.description}" for name, skill in skills.items())
