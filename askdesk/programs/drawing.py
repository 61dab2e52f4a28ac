"""Programs as a Mermaid flowchart."""

import re

from askdesk.programs.library import Library
from askdesk.programs.steps import NEXT, Action, AnyStep, Decision, Program


def draw(library: Library) -> str:
    # Nodes go by number: an id may hold anything, and "end" is a keyword.
    node = {(program.name, step.id): f"n{at}" for at, (program, step) in enumerate(library.steps())}
    box = {name: f"p{at}" for at, name in enumerate(library.programs)}
    lines, calls = ["flowchart TD"], []
    for name, program in library.programs.items():
        lines.append(f"  subgraph {box[name]} [{_quoted(name)}]")
        for step in program.steps.values():
            lines.append(f"    {node[name, step.id]}{_shape(step)}")
            if isinstance(step, Program):
                calls.append(f"  {node[name, step.id]} -.-> {node[step.program, 'start']}")
        for edge in program.edges:
            label = "" if edge.label == NEXT else f"|{_quoted(edge.label)}|"
            lines.append(f"    {node[name, edge.source]} -->{label} {node[name, edge.target]}")
        lines.append("  end")
    return "\n".join(lines + calls)


def _shape(step: AnyStep) -> str:
    match step:
        case Action():
            return f"[{_quoted(f'{step.tool}: {step.purpose or step.id}')}]"
        case Decision():
            return f"{{{_quoted(step.purpose or step.id)}}}"
        case Program():
            return f"[[{_quoted(f'{step.program}: {step.purpose}')}]]"
    return f"([{_quoted(step.id)}])"


def _quoted(text: str) -> str:
    return '"' + re.sub(r"[^\w .,:?!'-]", lambda found: f"#{ord(found[0])};", " ".join(text.split())) + '"'
