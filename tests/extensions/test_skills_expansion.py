"""Each substitution in a skill's body, and its escape."""

import asyncio
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit.extensions.skills.expansion import Template
from agentkit.extensions.skills.quoting import split_words
from agentkit.testing import call
from agentkit.testing.rehearsal import write_files
from tests.support.sessions import Plain, setup_of


class Baker(Plain):
    plugin_roots = ("bakery",)


def expanded(body, arguments="the 'rye loaf'"):
    async def run_shell(script):
        return await asyncio.to_thread(subprocess.check_output, ["bash", "-c", script], text=True)

    template = Template({"CLAUDE_SKILL_DIR": "/my skill"}, arguments, ["a", "a-b", "third"])
    return asyncio.run(template.expand(body, run_shell))


@pytest.mark.parametrize(
    "body",
    [
        "Prefer `todo!` over `panic!` ",
        "KEY=!`date`",
        "It costs $5.00, or $ARGUMENTS[7].",
        r"\$HOME, $another, ${1} and ${OTHER}",
        "```\n!\n```",
    ],
)
def test_what_only_looks_like_a_substitution_stays(body):
    assert expanded(body) == body


@pytest.mark.parametrize(
    ("body", "result"),
    [
        (r"\$1.50 \$ARGUMENTS \$ARGUMENTS[0] \$a", "$1.50 $ARGUMENTS $ARGUMENTS[0] $a"),
        (r"\\$1", r"\\rye loaf"),
        (r"\${CLAUDE_SKILL_DIR}", r"\/my skill"),
        ("$0|$ARGUMENTS[1]|$a|$a-b|$third|", "the|rye loaf|the|rye loaf||"),
        ("$ARGUMENTS", "the 'rye loaf'"),
        ("!`printf one`, then !`printf two`", "one, then two"),
        ("Now:\n```!\nprintf a\nprintf `printf b`\n```\nDone.", "Now:\nab\nDone."),
        ("""!`printf '%s|' "$1" '<$1>' "it's $0"`""", "rye loaf|<rye loaf>|it's the|"),
        (r"""!`echo x y | awk '{printf \$1}'`""", "x"),
        ("!`printf '\\x24'0`", "$0"),
        ("```!\nprintf 'a\n$1'\n```", "a\nrye loaf"),
        ("```!\nprintf '%s|' 'a\nb' \"$1\" '$0'\n```", "a\nb|rye loaf|the|"),
        (r"!`printf $'\'$1\t'`", "'rye loaf\t"),
        ("""!`printf "$(printf '$1')"`""", "rye loaf"),
    ],
)
def test_substitutions(body, result):
    assert expanded(body) == result


@given(st.text("$`'\"\\!; \n(){}0aA", max_size=12))
def test_arguments_are_never_read_as_a_template_or_as_shell(arguments):
    body = """$ARGUMENTS !`printf '%s' "$ARGUMENTS" '$ARGUMENTS'`"""
    assert expanded(body, arguments) == f"{arguments} {arguments}{arguments}"


@given(st.text("'\"\\ \n\t#$a\xa0", max_size=12))
def test_arguments_are_split_as_the_shell_would(arguments):
    try:
        expected = shlex.split(arguments)
    except ValueError:
        expected = arguments.split()
    assert split_words(arguments) == expected


def test_a_word_of_several_megabytes_is_one_argument():
    word = "a" * 2**23
    assert expanded("$1", f"first {word}") == word


def test_front_matter_and_a_plugins_variables(use, project):
    manifest = (
        '{"userConfig": {"oven": {"default": 220}, "pin": {"default": "x", "sensitive": true}}}'
    )
    header = "description: Bakes.\nwhen_to_use: For bread.\nargument-hint: [loaf]"
    body = "${user_config.oven} ${user_config.pin} ${CLAUDE_EFFORT} ${CLAUDE_PLUGIN_ROOT}"
    files = {
        "bakery/.claude-plugin/plugin.json": manifest,
        "bakery/commands/bake.md": f"---\n{header}\n---\n{body}",
        "bakery/commands/manual.md": "---\ndisable-model-invocation: 'Yes'\n---\nGo.",
        "bakery/commands/hidden.md": "---\nuser_invocable: 0\n---\nGo.",
    }
    write_files(project, files)
    setup = setup_of(Baker, project)
    assert setup.commands["bake"].help == "[loaf]  Bakes. For bread."
    assert ("hidden" in setup.commands, "manual" in setup.commands) == (False, True)
    assert ("- hidden" in setup.prompt, "- manual" in setup.prompt) == (True, False)
    [result] = use(call("skill", name="bake"), agent=Baker, effort="low")
    assert result.text.endswith(f"220 ${{user_config.pin}} low {project}/bakery")


def test_a_skill_attaches_the_files_that_it_refers_to_within_the_scope(use, project):
    body = "@menu.md @beside.txt @${CLAUDE_PLUGIN_ROOT}/tips.md `@code.md` @.env @big.txt @$0 @team"
    files = {"bakery/skills/a/SKILL.md": body, "bakery/skills/a/beside.txt": "Flour."}
    files |= {"menu.md": "Rye $0 @code.md", "bakery/tips.md": "Steam.", "big.txt": "x" * 2**18}
    write_files(project, files | dict.fromkeys(["code.md", ".env", "other.md"], "canary"))
    [result] = use(call("skill", name="a", arguments="other.md @code.md"), agent=Baker)
    assert '<file name="menu.md">\nRye $0 @code.md\n</file>' in result.text
    assert ("Flour." in result.text, "Steam." in result.text) == (True, True)
    assert "(@.env is not attached: it is denied" in result.text
    assert "(@big.txt is not attached: a skill's files can come to 256 KiB" in result.text
    assert "canary" not in result.text


def test_a_person_can_name_the_file_to_attach(agentkit, model, project):
    write_files(project, {"bakery/commands/check.md": "Check @$0.", "my menu.md": "Rye."})
    model.add("Fine.")
    agentkit("run", "assistant", "/check 'my menu.md'", "--set", "plugin_roots=bakery")
    assert '<file name="my menu.md">\nRye.' in model.sent
