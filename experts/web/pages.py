"""Fetching a page from the public web, and from nowhere else."""

import asyncio
import socket
from ipaddress import IPv6Address, ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from askdesk.errors import ExpertError, Feedback
from experts.service import USER_AGENT, Response, explained

_MOST_REDIRECTS = 5
_MOST_BYTES = 3_000_000
# They count as global, but lead inside: Azure's host services, and IPv4 addresses dressed as IPv6.
_INSIDE = [ip_network(each) for each in ("168.63.129.16", "::/96", "64:ff9b::/32", "2002::/16", "fec0::/10")]


def is_public(address: str) -> bool:
    ip = ip_address(address)
    ip = ip.ipv4_mapped or ip if isinstance(ip, IPv6Address) else ip
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _INSIDE)


async def public_addresses(url: URL, resolver: AbstractResolver) -> list[ResolveResult]:
    if url.scheme not in ("http", "https") or not url.raw_host or url.user or url.password:
        raise Feedback("only plain http and https addresses can be read")
    try:
        found = await resolver.resolve(url.raw_host, url.port or 0, socket.AF_UNSPEC)
    except (OSError, UnicodeError):
        raise ExpertError("the page's host was not found") from None
    if not found or not all(is_public(each["host"]) for each in found):
        raise Feedback("that address is not on the public web, so it cannot be read")
    return found


class _Checked(AbstractResolver):
    """The addresses that were checked. A second look-up could give others."""

    def __init__(self, addresses: list[ResolveResult]) -> None:
        self._addresses = addresses

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        return self._addresses

    async def close(self) -> None:
        return None


async def fetch_page(address: str, resolver: AbstractResolver, seconds: float) -> Response:
    with explained("the page", seconds):
        async with asyncio.timeout(seconds):
            try:
                url = URL(address)
                for _ in range(_MOST_REDIRECTS + 1):
                    response = await _get(url, await public_addresses(url, resolver))
                    if response.status not in (301, 302, 303, 307, 308):
                        break
                    url = url.join(URL(response.headers.get("Location", "")))
                else:
                    raise ExpertError("the page redirects too often")
            except ValueError:
                raise Feedback("that address, or the one that it leads to, is not valid") from None
    if response.status != 200:
        raise ExpertError(f"the page answered HTTP {response.status}")
    return response


async def _get(url: URL, addresses: list[ResolveResult]) -> Response:
    # aiohttp's trust_env would find the proxy too, but would also hand a stranger's page what is in .netrc.
    proxy = await asyncio.to_thread(lambda: None if proxy_bypass(url.raw_host or "") else getproxies().get(url.scheme))
    connector = aiohttp.TCPConnector(resolver=None if proxy else _Checked(addresses))
    async with (
        aiohttp.ClientSession(connector=connector, headers={"User-Agent": USER_AGENT}) as session,
        session.get(url, allow_redirects=False, proxy=proxy) as response,
    ):
        return await Response.of(response, _MOST_BYTES)
