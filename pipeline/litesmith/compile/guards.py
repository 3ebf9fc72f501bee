"""Puts a check of its arguments at the top of each of upstream's public functions.

The checks follow from the parameters' types and `toolchains/guards.toml`, so a function that a new
pin brings is guarded too. They are inside the definitions, since wrappers would double their size.
"""

import re
from collections.abc import Iterable
from functools import cache

import msgspec

from litesmith.system import documents, resources
from litesmith.system.documents import Record
from litesmith.system.errors import BuildError

HEADER = "guards/guards.h"
"""The file of `bindings/c` that a guarded source must include."""

_OURS = "TfLiteSmith"
_DEFINITION = re.compile(
    r"^(?!static)(?P<result>\w[\w *]*[ *\n])(?P<name>TfLite\w+)\((?P<parameters>[^;{}]*)\)\s*\{",
    re.MULTILINE,
)
_CALLBACK_PARAMETERS = re.compile(r"\)\s*\([^()]*\)")
_PARAMETER = re.compile(r"(?P<type>.*[\s*])(?P<name>\w+)(?P<brackets>\[\])?", re.DOTALL)


class Rule(Record, frozen=True):
    """How one function differs from the rest. `toolchains/guards.toml` describes the fields."""

    exempt: tuple[str, ...] = ()
    requires: str = ""
    failure: str = ""


@cache
def rules() -> dict[str, Rule]:
    path = resources.TOOLCHAINS / "guards.toml"
    return msgspec.convert(documents.read_toml(path), dict[str, Rule])


class Guards:
    """Guards some public functions, and knows which of them it has not met yet."""

    def __init__(self, functions: Iterable[str]) -> None:
        self._functions = {name for name in functions if not name.startswith(_OURS)}
        self._met: set[str] = set()

    def added_to(self, text: str) -> str:
        """A source file with its public functions guarded. Line numbers stay."""
        return _DEFINITION.sub(self._guarded, text)

    def check_all_met(self, exports: Iterable[str]) -> None:
        """Fails if a library exports a function whose definition was not recognised."""
        if missed := sorted(self._functions.intersection(exports) - self._met):
            raise BuildError(
                f"The arguments of {', '.join(missed)} could not be guarded.",
                "Make compile/guards.py recognise the definition, and its group say `exports`.",
            )

    def _guarded(self, head: re.Match[str]) -> str:
        name = head["name"]
        if name not in self._functions:
            return head[0]
        self._met.add(name)
        rule = rules().get(name, Rule())
        conditions = _conditions(name, head["parameters"], rule)
        if not conditions:
            return head[0]
        failure = rule.failure or _usual_failure(head["result"].strip())
        check = f"if (!({' && '.join(conditions)})) return {failure};"
        return f"{head[0]} {{ using namespace litesmith::guards; {check} }}"


def _conditions(function: str, parameters: str, rule: Rule) -> list[str]:
    """What a function requires. The rule's own condition is last, and so may follow pointers."""
    types = _parameter_types(parameters)
    if unknown := sorted({*rule.exempt} - {*types}):
        raise BuildError(
            f"{function} has no parameter named {unknown[0]}.", "Update toolchains/guards.toml."
        )
    conditions = []
    for name, kind in types.items():
        if name in rule.exempt or name.endswith("user_data"):
            continue
        if "*" in kind:
            conditions.append(name)
        elif kind in ("int", "int32_t"):
            conditions.append(f"{name} >= 0")
        elif kind == "size_t":
            conditions.append(f"IsSize({name})")
    return [*conditions, f"({rule.requires})"] if rule.requires else conditions


def _parameter_types(parameters: str) -> dict[str, str]:
    """The type of each named parameter, without `const`. Callbacks are left out."""
    types = {}
    for parameter in _CALLBACK_PARAMETERS.sub(")", parameters).split(","):
        if found := _PARAMETER.fullmatch(parameter.strip()):
            kind = re.sub(r"\bconst\b", "", found["type"]).strip()
            types[found["name"]] = f"{kind}*" if found["brackets"] else kind
    return types


def _usual_failure(result: str) -> str:
    return {"void": "", "TfLiteStatus": "kTfLiteError"}.get(result, "{}")
