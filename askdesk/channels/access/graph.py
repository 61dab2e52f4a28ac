"""Entra groups, through Microsoft Graph."""

import asyncio
from urllib.parse import quote

import aiohttp

from askdesk.channels.access.registration import GUID, Tokens

_GROUPS_A_CALL = 20


class Graph:
    """Asks which of the groups that the settings name a user is in, nested groups included."""

    def __init__(self, address: str, tokens: Tokens, session: aiohttp.ClientSession) -> None:
        self._address = address
        self._tokens = tokens
        self._session = session

    async def check(self, user: str, groups: frozenset[str]) -> frozenset[str]:
        # A host site's groups may have any name, and Graph refuses a whole call for one that is no GUID.
        ids = sorted(filter(GUID.fullmatch, groups))
        calls = [self._check(user, ids[at : at + _GROUPS_A_CALL]) for at in range(0, len(ids), _GROUPS_A_CALL)]
        return frozenset(group.lower() for found in await asyncio.gather(*calls) for group in found)

    async def _check(self, user: str, ids: list[str]) -> list[str]:
        async with self._session.post(
            f"{self._address}/v1.0/users/{quote(user, safe='')}/checkMemberGroups",
            json={"groupIds": ids},
            headers={"Authorization": f"Bearer {await self._tokens.for_graph()}"},
            raise_for_status=True,
        ) as response:
            return list((await response.json())["value"])
