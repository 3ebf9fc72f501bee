"""Downloads a file over HTTP."""

from pathlib import Path

from litesmith.system import console, files
from litesmith.system.errors import BuildError

_TIMEOUT_SECONDS = 120
_MEGABYTE = 10**6


class TooLargeError(BuildError):
    """An address gives more bytes than the file that was expected there can have."""


def save(address: str, path: Path, title: str, max_bytes: int, remedy: str) -> None:
    """Saves what an address gives, completely or not at all. `title` names it in messages."""
    import requests  # Late: it is slow to load, and most commands download nothing.

    try:
        with (
            requests.get(address, stream=True, timeout=_TIMEOUT_SECONDS) as reply,
            files.replacing(path) as temporary,
            temporary.open("wb") as stream,
            console.progress(f"Downloading {title} (MB)") as progress,
        ):
            reply.raise_for_status()
            stated = reply.headers.get("Content-Length", "")
            size = int(stated) if stated.isdecimal() else max_bytes
            for chunk in reply.iter_content(_MEGABYTE):
                stream.write(chunk)
                if stream.tell() > max_bytes:
                    limit = console.size(max_bytes)
                    raise TooLargeError(
                        f"The download is over {limit}, and {title} is not.", remedy
                    )
                progress(stream.tell() // _MEGABYTE, size // _MEGABYTE)
    except requests.RequestException as error:
        raise BuildError(f"Could not download {title}: {error}.", remedy) from None
