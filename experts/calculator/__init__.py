"""Exact arithmetic. A message that is only a sum is answered with no model."""

from experts.calculator.expert import Calculator

__all__ = ["Calculator"]
