"""askdesk teams-package"""

import re
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit
from uuid import UUID

import typer

from askdesk.errors import ConfigError
from cli.options import Config, start_with


def teams_package(
    output: Annotated[Path, typer.Option(help="The zip to write.")] = Path("teams-app.zip"),
    app_id: Annotated[str, typer.Option(help="By default, MicrosoftAppId.")] = "",
    company: Annotated[str, typer.Option(help="Shown as the app's maker. By default, the website's host.")] = "",
    website: Annotated[str, typer.Option(help="By default, server.public_url.")] = "",
    privacy: Annotated[str, typer.Option(help="Your privacy statement. By default, the website.")] = "",
    terms: Annotated[str, typer.Option(help="Your terms of use. By default, the website.")] = "",
    version: Annotated[str, typer.Option(help="Teams takes an update only with a higher one.")] = "1.0.0",
    config: Config = None,
) -> None:
    """Write the app package to upload to Teams."""
    from askdesk.channels.teams_package import Listing, build_package

    settings = start_with(config)
    try:
        app_id = str(UUID(app_id or settings.environment.get("MICROSOFTAPPID", "").strip()))
    except ValueError:
        raise ConfigError("the bot's app id, a GUID, is needed: set MicrosoftAppId, or give --app-id") from None
    website = website or settings.server.public_url or ""
    if not website:
        raise ConfigError("Teams wants a website for each app: give --website, or set public_url under [server]")
    for option, address in {"website": website, "privacy": privacy or website, "terms": terms or website}.items():
        if not re.fullmatch(r"https://[\w.-]+(:\d+)?(/\S{0,1500})?", address):
            raise ConfigError(f'--{option}: "{address}" should be an address that starts with https://')
    if not re.fullmatch(r"[1-9]\d{0,8}\.\d{1,9}\.\d{1,9}", version):
        raise ConfigError(f'--version: "{version}" should be three numbers, from 1.0.0 up')
    maker = company or urlsplit(website).hostname or ""
    package = build_package(settings, Listing(app_id, maker, website, privacy or website, terms or website, version))
    try:
        output.write_bytes(package)
    except OSError as error:
        raise ConfigError(f"{output}: {error.strerror}") from None
    print(f"Wrote {output}. In Teams, choose Apps, Manage your apps, Upload an app.")
