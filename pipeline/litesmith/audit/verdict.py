"""The verdict: a pure function of what was read and the policy."""

import msgspec

from litesmith.audit.contents import Contents
from litesmith.audit.policy import Policy
from litesmith.audit.rules import android, apple, binaries, builds, unity, wheels

_CHECKS = (binaries.check, builds.check, wheels.check, android.check, apple.check, unity.check)


class Finding(msgspec.Struct, frozen=True, order=True):
    severity: str
    path: str
    rule: str
    message: str
    """The cause, and then the fix."""


def judge(contents: Contents, policy: Policy) -> list[Finding]:
    """Errors first."""
    findings = set()
    for check in _CHECKS:
        for rule, path, cause in check(contents, policy):
            lenient = policy.rules[rule].severity == "ours" and not contents.is_ours(path)
            message = f"{cause} {policy.rules[rule].fix}"
            findings.add(Finding("warning" if lenient else "error", path, rule, message))
    return sorted(findings)
