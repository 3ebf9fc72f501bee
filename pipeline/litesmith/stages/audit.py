"""Audits files, for the `audit` command and on the way out of every build and package."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from litesmith import packages
from litesmith.audit import contents, policy, verdict
from litesmith.audit.contents import Contents
from litesmith.audit.policy import Policy
from litesmith.audit.verdict import Finding
from litesmith.core.settings import Settings


def policy_for(settings: Settings) -> Policy:
    """The policy for any library, with each format's rules and what the user demands."""
    rules = dict(policy.load().rules)
    for item in packages.REGISTRY:
        rules.update(item.audit_rules)
    return msgspec.structs.replace(
        policy.load(),
        rules=rules,
        size_budget=settings.size_budget_bytes(),
        required_exports=settings.required_exports,
    )


def findings(read: Contents, settings: Settings) -> list[Finding]:
    """Applies every rule to what has been read."""
    return verdict.judge(read, policy_for(settings), (item.audit for item in packages.REGISTRY))


def errors(paths: Iterable[Path], settings: Settings) -> list[str]:
    """Audits some paths, and returns a line for each finding that is an error."""
    return [
        f"{contents.basename(finding.path)}: {finding.message} [{finding.rule}]"
        for finding in findings(contents.load(paths), settings)
        if finding.severity == "error"
    ]
