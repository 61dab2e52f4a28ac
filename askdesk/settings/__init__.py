"""`askdesk.toml`: its tables, how it is read, and how a mistake in it is reported."""

from askdesk.settings.loading import CONFIG_NAME, load_settings, read_environment, read_tables
from askdesk.settings.section import ExistingPath, Folder, Section, did_you_mean
from askdesk.settings.tables import Limits, ModelSettings, Settings

__all__ = [
    "CONFIG_NAME",
    "ExistingPath",
    "Folder",
    "Limits",
    "ModelSettings",
    "Section",
    "Settings",
    "did_you_mean",
    "load_settings",
    "read_environment",
    "read_tables",
]
