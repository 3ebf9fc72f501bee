"""The order of a release: no draft becomes public until every file is on every channel."""

from collections.abc import Mapping
from functools import partial

from litesmith.publish.protocol import Client
from litesmith.publish.retry import TransientError, with_retries
from litesmith.system import console


def publish(clients: Mapping[str, Client]) -> None:
    """Uploads, reads back and publishes. `clients` are by their channels' titles, in order."""
    # A clash stops us before anything is uploaded. One on the last channel can never be mended,
    # so it is the one to report.
    for title, client in reversed(list(clients.items())):
        with_retries(f"read {title}", client.missing)
    for title, client in clients.items():
        console.status(f"Uploading to {title}")
        with_retries(f"upload to {title}", client.upload)
        with_retries(f"read the hashes back from {title}", partial(_read_back, client))
    console.status("Publishing")
    for title, client in clients.items():
        with_retries(f"publish on {title}", client.publish)


def _read_back(client: Client) -> None:
    if absent := client.missing():
        raise TransientError(f"{absent[0].name} was uploaded, but is not listed yet.")
