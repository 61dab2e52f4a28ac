"""Opening the brain that the settings describe, for the server and the terminal alike."""

import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from askdesk.brain.brain import Brain
from askdesk.brain.panel import Panel
from askdesk.errors import ConfigError
from askdesk.logs import keep_from_log
from askdesk.models.meter import Meter
from askdesk.sample import unpack_sample
from askdesk.settings import CONFIG_NAME, ModelSettings, Settings, load_settings, read_environment
from experts.agent import Agent, check_teams
from experts.folder import experts_for_owners_folder
from experts.kinds import create_experts
from experts.program_setup import join_programs, with_bot_program

if TYPE_CHECKING:
    from askdesk.models.chat import ChatModel

log = logging.getLogger(__name__)

SAMPLE = "the sample company"


def find_settings(config: Path | None = None, folder: Path | None = None) -> Settings:
    """The given config or folder, else the current folder's config, else the sample company."""
    if folder:
        if config:
            raise ConfigError("give a folder or --config, not both: a config names its own folders")
        if (folder / CONFIG_NAME).exists():  # It may limit who sees what, so it is never passed over.
            return load_settings(folder / CONFIG_NAME)
        own = {"experts": experts_for_owners_folder(folder), "origin": str(folder), "base": folder.resolve()}
        return load_settings(None).model_copy(update=own)
    if config and config.is_dir():
        config /= CONFIG_NAME
    if config or Path(CONFIG_NAME).exists():
        return load_settings(config or Path(CONFIG_NAME))
    if "MICROSOFTAPPID" in read_environment(Path.cwd()):
        raise ConfigError(
            f"no {CONFIG_NAME} in {Path.cwd()}, and a bot with a MicrosoftAppId never serves the sample: "
            "run askdesk init, or give --config"
        )
    try:
        sample = load_settings(unpack_sample(Path.cwd() / ".askdesk"), home=Path.cwd())
    except OSError as error:
        raise ConfigError(f"{error.filename}: {error.strerror}: run askdesk in a folder that it may write to") from None
    return sample.model_copy(update={"origin": SAMPLE})


@asynccontextmanager
async def open_brain(settings: Settings, *, with_model: bool = True) -> AsyncIterator[Brain]:
    """Its experts have yet to be refreshed."""
    settings = with_bot_program(settings)
    if not settings.experts:
        log.warning("%s has no [experts.NAME] table, so the bot has no sources of its own", settings.origin)
    async with AsyncExitStack() as stack:
        panel = Panel(create_experts(settings))
        stack.push_async_callback(panel.close)
        for table in (settings, *(expert.settings for expert in panel.experts)):
            keep_from_log(table.secrets())
        agents = [expert for expert in panel.experts if isinstance(expert, Agent)]
        check_teams(agents, settings.experts, settings.origin)

        meter = Meter()

        async def open_model(model: ModelSettings | None, table: str) -> "ChatModel | None":
            if not model or not with_model:
                return None
            from askdesk.models.providers import open_chat_model

            return await stack.enter_async_context(open_chat_model(model, settings, table=table, meter=meter))

        brain = Brain(settings, panel, await open_model(settings.model, "model"), meter)
        stack.push_async_callback(brain.ranker.close)
        for agent in agents:
            agent.join(brain, await open_model(agent.own_model, f"experts.{agent.name}.model"))
        join_programs(brain)
        yield brain
