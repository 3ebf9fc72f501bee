"""The git checkout that is being released."""

import re

from litesmith.publish import changelog
from litesmith.publish.release import redact_secrets, tag_of
from litesmith.system import process
from litesmith.system.errors import BuildError, InputError


def head_commit() -> str:
    return _git("rev-parse", "HEAD")


def tagged_commit(version: str) -> str:
    """The commit that is checked out, which must be the one that the version's tag names."""
    head, tag = head_commit(), tag_of(version)
    if _commit_of(tag) != head:
        raise BuildError(
            f"The version is {version}, but this commit is not tagged {tag}.",
            "Run `litesmith release tag`, or check that tag out.",
        )
    return head


def tag(version: str, remote: str, *, dry_run: bool) -> None:
    """Makes the annotated tag and pushes it. If only the push failed, a rerun finishes it."""
    notes, name = changelog.section(version), tag_of(version)
    if dirty := _git("status", "--porcelain"):
        raise BuildError(f"There are uncommitted changes:\n{dirty}", "Commit or stash them.")
    head = head_commit()
    pushed = _pushed_commit(name, remote)
    if any(commit not in (head, None) for commit in (_commit_of(name), pushed)):
        raise BuildError(f"{name} already names another commit.", "Raise the version.")
    if dry_run or pushed:
        return
    if _commit_of(name) is None:
        # Verbatim, because git would take Markdown headings for comments.
        _git("tag", "--annotate", "--cleanup=verbatim", "--message", f"{name}\n\n{notes}\n", name)
    _git("push", "--", remote, f"refs/tags/{name}")


def _pushed_commit(tag: str, remote: str) -> str | None:
    """The commit that a remote's tag names. git's patterns also match `server/<tag>`."""
    ref = f"refs/tags/{tag}"
    listing = _git("ls-remote", "--tags", "--", remote, ref, f"{ref}^{{}}")
    commits = {name: commit for commit, name in map(str.split, listing.splitlines())}
    return commits.get(f"{ref}^{{}}") or commits.get(ref)


def _commit_of(tag: str) -> str | None:
    result = process.run(["git", "rev-parse", "--verify", "--quiet", f"refs/tags/{tag}^{{commit}}"])
    return None if result.code else result.stdout.strip()


def _git(*arguments: str) -> str:
    result = process.run(["git", *arguments])
    if "not a git repository" in result.stderr:
        raise InputError("This folder is not a git checkout.", "Run it in the project's root.")
    if result.code:
        said = re.sub(r"://[^/@\s]+@", "://***@", redact_secrets(result.complaint()))
        raise BuildError(f"git {arguments[0]} failed:\n{said}")
    return result.stdout.strip()
