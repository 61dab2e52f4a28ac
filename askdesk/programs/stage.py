"""What the steps of one run work with."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass

from askdesk.brain.draft import Draft
from askdesk.brain.team import Team
from askdesk.events import Status, Step, Text
from askdesk.expert import Notice, Turn
from askdesk.programs import templates
from askdesk.programs.run import Run
from askdesk.programs.steps import Action, Decision, template_of

Doing = AsyncGenerator[Status | Step | Notice | Text]


@dataclass(frozen=True)
class Stage:
    expert: str
    """The name that the program goes by."""
    team: Team
    turn: Turn
    draft: Draft
    run: Run

    def render(self, step: Action | Decision, write: templates.Writer = templates.as_text) -> str:
        asker, known = self.turn.asker, self.run.variables
        variables = {"objective": self.run.objective, "asker": {"name": asker.name, "email": asker.email}}
        own = {name: known[name].for_templates() for name in step.var_in if name in known}
        return templates.render(template_of(step), variables | own, asker.locale, write)
