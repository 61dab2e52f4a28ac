"""Searching the web, and reading a page of it."""

from experts.web.expert import Web

__all__ = ["Web"]
