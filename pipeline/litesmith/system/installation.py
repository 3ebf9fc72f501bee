"""Finds out where this copy of the tool was installed from."""

import importlib.metadata
import json
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from litesmith.system import process


def pinned_address() -> str | None:
    """The address from which pip gets this same code on another machine, if one is known."""
    # pip records it for whatever does not come from an index (PEP 610).
    recorded = importlib.metadata.distribution("litesmith").read_text("direct_url.json")
    origin = json.loads(recorded or "{}")
    address = origin.get("url", "")
    if address.startswith("file:"):
        return _address_of_clone(Path(url2pathname(urlsplit(address).path)), origin)
    if "vcs_info" in origin:
        return _git_address(address, origin["vcs_info"]["commit_id"])
    digest = origin.get("archive_info", {}).get("hashes", {}).get("sha256")
    return f"{address}#sha256={digest}" if digest else None


def _address_of_clone(folder: Path, origin: dict[str, dict[str, str]]) -> str | None:
    if not (folder / ".git").exists() or not shutil.which("git"):
        return None
    remote, head = (
        process.run(["git", *question], cwd=folder).stdout.strip()
        for question in (("config", "remote.origin.url"), ("rev-parse", "HEAD"))
    )
    return _git_address(remote, origin.get("vcs_info", {}).get("commit_id", head))


def _git_address(remote: str, commit: str) -> str | None:
    """A remote for pip, without credentials. A runner has no key, so ssh becomes https."""
    if ssh := re.fullmatch(r"(?:ssh://)?[\w.-]+@([\w.-]+)(?::\d+/|[:/])(.+)", remote):
        remote = f"https://{ssh[1]}/{ssh[2]}"
    if not remote.startswith(("https://", "http://")):
        return None
    return f"git+{re.sub(r'//[^/]*@', '//', remote)}@{commit}"
