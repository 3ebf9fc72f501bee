"""Rewrites upstream's source by patterns, each of which has to match."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from litesmith.system.errors import BuildError


class _NoMatchError(Exception):
    """A pattern, which is its message, has matched nothing."""


def replace(pattern: re.Pattern[str], new: str | Callable[[re.Match[str]], str], text: str) -> str:
    """The text with each match replaced. There must be one."""
    result, count = pattern.subn(new, text)
    if not count:
        raise _NoMatchError(pattern.pattern)
    return result


@contextmanager
def of_file(name: str) -> Iterator[None]:
    """Makes a pattern that matches nothing fail the build, with the name of the file."""
    try:
        yield
    except _NoMatchError as error:
        raise no_match(str(error), name) from None


def no_match(pattern: str, place: str) -> BuildError:
    return BuildError(
        f"The cut {pattern} matches nothing in {place}.",
        "Build from the pinned sources, or adapt the cut in litesmith/compile.",
    )
