"""The verdict: a pure function of what was read and the policy."""

from collections.abc import Callable, Iterable

import msgspec

from litesmith.audit.contents import Contents
from litesmith.audit.policy import Policy
from litesmith.audit.rules import Faults, binaries, builds

Check = Callable[[Contents, Policy], Faults]


class Finding(msgspec.Struct, frozen=True, order=True):
    """One fault in one file, as the audit reports it."""

    severity: str
    path: str
    rule: str
    message: str
    """The cause, and then the fix."""


def judge(contents: Contents, policy: Policy, checks: Iterable[Check]) -> list[Finding]:
    """Applies the rules for any library, and these further checks. Errors come first."""
    findings = set()
    for check in (binaries.check, builds.check, *checks):
        for rule, path, cause in check(contents, policy):
            severity = policy.rules[rule].severity
            if severity == "ours":
                is_strict = any(rule not in built.waived_rules for built in contents.builds(path))
                severity = "error" if is_strict else "warning"
            findings.add(Finding(severity, path, rule, f"{cause} {policy.rules[rule].fix}"))
    return sorted(findings)
