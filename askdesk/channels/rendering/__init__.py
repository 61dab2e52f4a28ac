"""One renderer a channel, which turns a part of an answer into that channel's activity."""

from askdesk.channels.incoming import TEAMS, WEB_CHAT, Incoming
from askdesk.channels.rendering.renderer import Renderer
from askdesk.channels.rendering.teams import TeamsRenderer
from askdesk.channels.rendering.webchat import WebChatRenderer
from askdesk.settings import Settings


def renderer_for(incoming: Incoming, settings: Settings) -> Renderer:
    if incoming.channel == TEAMS:
        return TeamsRenderer(settings.teams, incoming)
    if incoming.channel in WEB_CHAT:
        return WebChatRenderer(incoming)
    return Renderer()
