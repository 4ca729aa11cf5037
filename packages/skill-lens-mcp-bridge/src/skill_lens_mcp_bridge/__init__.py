"""Serve mock tools to any MCP client over stdio."""
