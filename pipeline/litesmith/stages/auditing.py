"""Audits files, for the `audit` command and on the way out of every build and package."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from litesmith.audit import contents, policy, verdict
from litesmith.audit.policy import Policy
from litesmith.config import Settings


def policy_for(settings: Settings) -> Policy:
    return msgspec.structs.replace(policy.load(), size_budget=settings.size_budget_bytes())


def errors(paths: Iterable[Path], settings: Settings) -> list[str]:
    findings = verdict.judge(contents.load(paths), policy_for(settings))
    return [
        f"{contents.basename(finding.path)}: {finding.message} [{finding.rule}]"
        for finding in findings
        if finding.severity == "error"
    ]
