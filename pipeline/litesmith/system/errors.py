"""Errors that a user can act on. Only `cli` turns them into exit codes."""

from collections.abc import Callable
from contextlib import AbstractContextManager

Guard = Callable[[], AbstractContextManager[object]]
"""Makes a block to do one of many steps in. It may suppress the step's error."""


class LitesmithError(Exception):
    """A cause, and what to do about it."""

    exit_code = 1

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy


class BuildError(LitesmithError):
    """A build or a check failed."""


class InputError(LitesmithError):
    """Bad usage, or a file that cannot be read."""

    exit_code = 2


class MissingToolError(LitesmithError):
    """A needed tool or SDK is not installed."""

    exit_code = 3
