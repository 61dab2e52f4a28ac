"""Who the sender of an activity is: a member or a visitor, and in which groups."""

import asyncio
import logging
import time
from dataclasses import dataclass, replace

import aiohttp
from cachetools import TTLCache

from askdesk.asker import Asker
from askdesk.channels.access.graph import Graph
from askdesk.channels.access.microsoft import Microsoft
from askdesk.channels.access.registration import SignInFailed
from askdesk.channels.incoming import TEAMS, Incoming
from askdesk.channels.line import Rejected, persistently, retry_after
from askdesk.channels.wire import text_at
from askdesk.state.webchat import PageUser

log = logging.getLogger(__name__)

_KNOWN_SECONDS = 300
_PATIENCE = 8
_GRAPH_RETRY_SECONDS = 3
_NO_ROSTER = "I could not check with Teams who you are, so for now I can use only what is open to everyone."
_NO_GROUPS = "I could not check which groups you are in, so for now I leave out what is limited to a group."

_GRAPH_DENIED = ": the bot needs the application permissions GroupMember.Read.All and User.ReadBasic.All"


@dataclass(frozen=True)
class Standing:
    member: bool = False
    verified_id: str = ""
    email: str = ""
    groups: frozenset[str] = frozenset()
    doubt: str = ""
    """What could not be checked. The asker is told, or they would take a source left out for one that is silent."""


class Members:
    def __init__(self, microsoft: Microsoft, groups: frozenset[str], *, local: bool) -> None:
        self.groups = groups
        """Those that the settings name. No other makes a difference."""
        self._local = local
        self._tenant = microsoft.tenant
        self._connector = microsoft.connector
        self._graph = microsoft.graph
        self._known: TTLCache[str, Standing] = TTLCache(100_000, _KNOWN_SECONDS)

    async def identify(self, incoming: Incoming) -> tuple[Asker, str]:
        """The asker, and what to tell them if that could not be fully checked."""
        standing = await self._standing(incoming)
        asker = Asker(
            id=incoming.user,
            name=incoming.page_user.name if incoming.page_user else incoming.sender.name,
            member=standing.member,
            verified_id=standing.verified_id,
            email=standing.email,
            groups=standing.groups,
            locale=incoming.locale[:35] or "en-US",
            timezone=incoming.timezone[:64] or "UTC",
            shared=incoming.shared,
        )
        return asker, standing.doubt

    def on_page(self, user: PageUser) -> Standing:
        if user.subject and user.vouched_until > time.time():
            return Standing(True, user.subject.lower(), user.email, frozenset(user.groups))
        return Standing(member=self._local)

    async def _standing(self, incoming: Incoming) -> Standing:
        if incoming.page_user:
            return self.on_page(incoming.page_user)
        if incoming.via == "local":
            return Standing(member=self._local)  # Not by any id that it claims: nothing vouches for those.
        if incoming.channel != TEAMS or not self._tenant or incoming.tenant != self._tenant:
            return Standing()
        if (standing := self._known.get(incoming.user)) is None:
            standing = await self._with_groups(await self._from_roster(incoming))
            if not standing.doubt:
                self._known[incoming.user] = standing
        return standing

    async def _from_roster(self, incoming: Incoming) -> Standing:
        """A guest's activity carries the host's tenant id, so only the roster tells them from staff."""
        path = incoming.team or incoming.conversation, "members", incoming.sender.id
        try:
            async with asyncio.timeout(_PATIENCE):
                entry = await persistently(lambda: self._connector.call("GET", incoming.service_url, *path))
        except (Rejected, TimeoutError) as error:
            log.warning("Teams' roster did not say who a user is: %s", str(error) or "no reply in time")
            return Standing(doubt=_NO_ROSTER)
        principal = text_at(entry, "userPrincipalName")
        object_id = text_at(entry, "aadObjectId") or text_at(entry, "objectId")
        # Some guests are listed with the role "user", but every guest's principal name is marked.
        staff = text_at(entry, "userRole").lower() == "user" and principal and "#ext#" not in principal.lower()
        if not staff or not object_id or text_at(entry, "tenantId").lower() != self._tenant:
            return Standing()
        return Standing(True, object_id.lower(), text_at(entry, "email") or principal)

    async def _with_groups(self, standing: Standing) -> Standing:
        if not (standing.member and self.groups and (graph := self._graph)):
            return standing
        try:
            async with asyncio.timeout(_PATIENCE):
                groups = await persistently(lambda: self._ask(graph, standing), seconds=_GRAPH_RETRY_SECONDS)
        except (Rejected, SignInFailed, TimeoutError) as error:
            fix = _GRAPH_DENIED if isinstance(error, Rejected) and error.status in (401, 403) else ""
            log.warning("Graph did not give a user's groups (%s)%s", str(error) or "no reply in time", fix)
            return replace(standing, doubt=_NO_GROUPS)
        return replace(standing, groups=groups)

    async def _ask(self, graph: Graph, standing: Standing) -> frozenset[str]:
        try:
            return await graph.check(standing.verified_id, self.groups)
        except aiohttp.ClientResponseError as error:
            raise Rejected(error.status, retry_after=retry_after(error.headers)) from None
        except (aiohttp.ClientError, ValueError, KeyError) as error:
            raise Rejected(0, message=type(error).__name__) from None
