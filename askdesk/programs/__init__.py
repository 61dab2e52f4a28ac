"""Graph programs: procedures that the owner lays down step by step."""

from askdesk.programs.graph import GraphProgram
from askdesk.programs.steps import Action, Control, Decision, Program, ProgramError

__all__ = ["Action", "Control", "Decision", "GraphProgram", "Program", "ProgramError"]
