"""Logging in to MCP servers, on the `mcp` library's OAuth client."""
