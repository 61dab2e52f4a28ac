"""The owner's own Python functions, and LangChain tools."""

from experts.function.expert import Function

__all__ = ["Function"]
