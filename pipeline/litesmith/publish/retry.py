"""Repeats a whole step, never a lone request: one that seemed to fail may have taken effect."""

from collections.abc import Callable, Mapping
from time import sleep, time
from typing import TypeVar

import requests

from litesmith.publish.release import redact_secrets
from litesmith.system import console
from litesmith.system.errors import BuildError

PAUSES = (1, 3, 10, 30, 60)
LONGEST_WAIT_SECONDS = 900
TIMEOUT_SECONDS = 120

_RERUN = "Run `litesmith release publish` again: it continues from here."
_UNSTATED_RATE_LIMIT_SECONDS = 60

T = TypeVar("T")


class TransientError(Exception):
    """A fault that may be gone on the next try."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


def error_for_reply(status: int, headers: Mapping[str, str], body: str, remedy: str) -> Exception:
    """The error for a reply that is not a success."""
    cause = redact_secrets(f"HTTP {status}: {' '.join(body.split())}")[:400]
    lower = {name.lower(): value for name, value in headers.items()}
    if status in (403, 429):
        if lower.get("retry-after", "").isdecimal():
            return TransientError(cause, int(lower["retry-after"]))
        if lower.get("x-ratelimit-remaining") == "0":
            return TransientError(cause, int(lower.get("x-ratelimit-reset", 0)) - time() + 1)
        if status == 429 or "rate limit" in body.lower():
            return TransientError(cause, _UNSTATED_RATE_LIMIT_SECONDS)
    # A name that is taken was most likely taken by our own last try. The next one will see.
    if status == 422 and "immutable" in body:
        return BuildError(cause, "That release is locked for good. Release a new version.")
    if status >= 500 or (status == 422 and "already_exists" in body):
        return TransientError(cause)
    return BuildError(cause, remedy)


def raise_for_status(reply: requests.Response, remedy: str) -> None:
    """Raises the error for a reply, unless it is a success."""
    if not reply.ok:
        raise error_for_reply(reply.status_code, reply.headers, reply.text, remedy)


def with_retries(what: str, step: Callable[[], T]) -> T:
    """Runs a step, and repeats it after transient faults. `what` completes "Could not ..."."""
    pauses = iter(PAUSES)
    while True:
        try:
            return step()
        except BuildError as error:
            raise type(error)(f"Could not {what}. {error.cause}", error.remedy) from None
        except (TransientError, requests.RequestException) as error:
            cause, pause = redact_secrets(str(error)), next(pauses, None)
            wait = max(pause or 0, getattr(error, "wait", 0))
            if pause is None or wait > LONGEST_WAIT_SECONDS:
                raise BuildError(f"Could not {what}. {cause}", _RERUN) from None
        console.status(f"Could not {what} yet, and will try again in {wait:.0f} s. {cause}")
        sleep(wait)
