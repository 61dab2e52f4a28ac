"""The tools of a Model Context Protocol server."""

from experts.mcp.expert import McpServer

__all__ = ["McpServer"]
