"""An expert that is itself a brain, with its own instructions, model and experts."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any

from pydantic import field_validator

from askdesk.asker import Asker
from askdesk.brain.brain import Brain
from askdesk.brain.delegate import Delegate
from askdesk.brain.team import Team
from askdesk.errors import ConfigError
from askdesk.expert import ExpertSettings
from askdesk.settings import ModelSettings, did_you_mean

if TYPE_CHECKING:
    from askdesk.models.chat import ChatModel


class AgentSettings(ExpertSettings):
    instructions: str = ""
    model: ModelSettings | None = None
    experts: tuple[str, ...] = ()

    @field_validator("model", mode="before")
    @classmethod
    def _by_name(cls, model: Any) -> Any:
        return {"name": model} if isinstance(model, str) else model


class Agent(Delegate[AgentSettings]):
    settings_model = AgentSettings
    default_description = "General knowledge, writing and code"

    @property
    def description(self) -> str:
        if self.settings.experts:  # Their names stay out of it: some may be hidden from the asker.
            return self.settings.description or f"The specialist {self.name}"
        return super().description

    @property
    def own_model(self) -> ModelSettings | None:
        """A bare name at the bot's own provider keeps the bot's address and key, so that the question goes there."""
        own, bots = self.settings.model, self.workplace.settings.model
        if own and bots and not own.base_url and own.name.partition(":")[0] == bots.name.partition(":")[0]:
            return own.model_copy(
                update={k: getattr(own, k) or getattr(bots, k) for k in ("base_url", "api", "api_key")}
            )
        return own

    def join(self, brain: Brain, own_model: "ChatModel | None") -> None:
        self._brain, self._model = brain, own_model or brain.model

    def team(self, asker: Asker) -> Team:
        brain, bot = self._brain, self._brain.settings.bot
        instructions = f"{bot.instructions}\n{self.settings.instructions}".strip()
        settings = brain.settings.model_copy(update={"bot": bot.model_copy(update={"instructions": instructions})})
        experts = [each for each in brain.panel.open_to(asker) if each.name in self.settings.experts]
        return Team(settings, self._model, experts, brain.panel.faults, brain.ranker, general=not self.settings.experts)


def check_teams(agents: Sequence[Agent], experts: Mapping[str, object], origin: str) -> None:
    for agent in agents:
        for name in agent.settings.experts:
            if name not in experts:
                fix = did_you_mean(name, experts) or f": add [experts.{name}]"
                raise ConfigError(f'{origin}: experts.{agent.name}.experts: no expert "{name}"{fix}')
    try:
        TopologicalSorter({agent.name: agent.settings.experts for agent in agents}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise ConfigError(
            f"{origin}: experts.{cycle[0]}.experts: {' -> '.join(cycle)} is a cycle: take one of them off its list"
        ) from None
