"""The host's own commands, registered as any plugin's are."""

from agentkit import Command, hookimpl


@hookimpl
def agentkit_commands() -> list[Command]:
    return [
        Command("run", "Run one task. Piped input joins the prompt.", "agentkit.cli.run:run"),
        Command("chat", "Talk with an agent.", "agentkit.cli.chat:chat"),
        Command("resume", "Carry on with an earlier run.", "agentkit.cli.resume:resume"),
        Command("answer", "Answer the question that a run waits on.", "agentkit.cli.answer:answer"),
        Command("inbox", "List the questions that wait for you.", "agentkit.cli.inbox:inbox"),
        Command("report", "Show what happened, and what it cost.", "agentkit.cli.report:report"),
        Command("list", "List the agents.", "agentkit.cli.agents:list_agents"),
        Command("check", "Find what would break, with no model call.", "agentkit.cli.check:check"),
        Command("wizard", "Set up an agent and its credentials.", "agentkit.cli.wizard:wizard"),
        Command("new", "Start a plugin of your own.", "agentkit.cli.new:new"),
        Command("demo", "Take a tour that needs no key.", "agentkit.cli.demo:demo"),
        Command("runs", "List, show, diff, undo and prune past runs.", "agentkit.cli.runs:app"),
        Command("rules", "Suggest rules from past runs, or try some.", "agentkit.cli.rules:app"),
        Command("secrets", "Keep secrets in the system's keychain.", "agentkit.cli.secrets:app"),
        Command("login", "Log in to an MCP server.", "agentkit.cli.login:login"),
        Command("logout", "Log out of an MCP server.", "agentkit.cli.login:logout"),
        Command("serve", "Serve agents over HTTP, with a web page.", "agentkit.cli.serve:serve"),
        Command("mcp", "Serve one agent as a stdio MCP server.", "agentkit.cli.mcp:mcp"),
        Command("trust", "Accept this project's risky settings.", "agentkit.cli.trust:trust"),
    ]
