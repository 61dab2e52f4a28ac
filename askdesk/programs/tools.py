"""Which of an expert's tools a step means. An expert may not know its tools until it has opened its source."""

from collections.abc import Iterable, Iterator

from askdesk.brain.panel import AnyExpert
from askdesk.expert import Tool, Turn
from askdesk.programs.library import Library
from askdesk.programs.run import Halt
from askdesk.programs.steps import Action
from askdesk.settings import did_you_mean


def tools_of(step: Action, expert: AnyExpert, turn: Turn) -> list[Tool]:
    """The one that it names, or all of them."""
    tools, named = list(expert.tools(turn)), step.tool.partition(".")[2]
    if not named:
        return tools
    by_name = {each.name.removeprefix(f"{expert.name}_"): each for each in tools}
    if named not in by_name:
        fix = did_you_mean(named, by_name) or (f": use one of {', '.join(list(by_name)[:20])}" if by_name else "")
        raise Halt(f'{expert.name} has no tool "{named}"{fix}')
    return [by_name[named]]


def only_tool(step: Action, expert: AnyExpert, turn: Turn) -> Tool:
    """Where no model chooses."""
    tools = tools_of(step, expert, turn)
    if not (tool := tools[0] if len(tools) == 1 else next((it for it in tools if it.name == expert.name), None)):
        raise Halt(f'{expert.name} has several tools, and the step must name one: "{expert.name}.TOOL"')
    return tool


def wrong_tools(library: Library, experts: Iterable[AnyExpert], turn: Turn) -> Iterator[str]:
    """The steps that would stop for want of a tool of one of these experts, which are open."""
    by_name = {each.name: each for each in experts}
    for program, step in library.steps():
        if isinstance(step, Action) and (expert := by_name.get(step.tool.partition(".")[0])):
            try:
                (only_tool if step.disable_inference else tools_of)(step, expert, turn)
            except Halt as fault:
                yield str(program.fault(step.id, f"cannot run: {fault}"))
