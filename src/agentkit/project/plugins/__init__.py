"""What is added to the host: plugins, with their agents and extensions, and MCP servers."""
