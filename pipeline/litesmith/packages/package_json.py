"""What the packages for npm's registry have in common: Unity's, and the web's."""

import re

from litesmith.core.settings import Settings
from litesmith.system.errors import InputError


def version(settings: Settings) -> str:
    """The release's version, as npm and Unity spell it."""
    stated = settings.python_version()
    parts = re.fullmatch(r"(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:\.?(a|b|rc|dev)(\d+))?", stated)
    if parts is None:
        raise InputError(f"npm and Unity cannot take the version {stated}.", "Use one like 1.2.0.")
    numbers = ".".join(number or "0" for number in parts.group(1, 2, 3))
    return f"{numbers}-{parts[4]}.{parts[5]}" if parts[4] else numbers


def repository_field(settings: Settings) -> dict[str, object]:
    """The field that npm's trusted publishing compares with the workflow's repository."""
    if not settings.repository_url():
        return {}
    return {"repository": {"type": "git", "url": f"git+{settings.repository_url()}.git"}}
