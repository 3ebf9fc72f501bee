"""Finds a version's section in `CHANGELOG.md`, as people and release tools write that file."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from packaging.version import Version

from litesmith.system import documents
from litesmith.system.errors import BuildError

PATH = Path("CHANGELOG.md")

_NUMERIC_DATE = re.compile(
    r"\b(?:\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/]\d\d?[-/]\d{4})\b"
    # With dots it could be a version, unless another follows.
    r"|\b(?:\d{4}\.\d\d\.\d\d|\d\d\.\d\d\.\d{4})\b(?=.*\d\.\d)"
)
# A date in words ends with its year, as in "5 May 2024: 1.2.0". No version may come before that.
_LEADING_DATE = re.compile(r"^(?:(?!\d\.\d).)*?\b(?:19|20)\d\d(?=[ ,:)\]].*\d)")
_VERSION = re.compile(
    r"(?<![\w.])v?(\d+(?:\.\d+)*"
    r"(?:[ (]+(?:alpha|beta|rc|dev|pre|preview)[ .-]?\d*\b|[\w.+-]*\w)?)"
)
_UNRELEASED = re.compile(r"\W*unreleased\b")
_NOT_A_NOTE = re.compile(r"(?ms)<!--.*?-->|^ *\[[^\]\n]+\]: [^\n]*")
_PLAIN_LABELS = ("", "version", "release")
# As in "Upgrading from 1.2.0", which is about a release and does not start one.
_PREPOSITIONS = ("after", "before", "from", "of", "on", "since", "to", "with")
_MOST_LABEL_WORDS = 3


@dataclass(frozen=True)
class _Heading:
    level: int
    first_line: int
    end_line: int
    title: str
    label: str
    """The words before its version, such as the name of a product."""
    version: Version | None


def section(version: str) -> str:
    """The text under the heading for a version."""
    text = documents.read_text(PATH) if PATH.exists() else ""
    lines = re.split(r"\r\n|\r|\n", text)
    headings = _headings(text)
    if start := _heading_for(Version(version), headings):
        _check_nothing_is_unreleased(version, headings, lines)
        later = headings[headings.index(start) + 1 :]
        body = "\n".join(lines[start.end_line : _section_end(start, later, lines)]).strip()
        if re.sub(r"(?s)<!--.*?-->", "", body).strip():
            return body
    raise BuildError(f"{PATH} has nothing for {version}.", f"Add a section `## {version}`.")


def _check_nothing_is_unreleased(version: str, headings: list[_Heading], lines: list[str]) -> None:
    """Refuses changes that are in this commit, and that the version's notes would leave out."""
    in_headings = {number for h in headings for number in range(h.first_line, h.end_line)}
    for position, start in enumerate(headings):
        if start.version or not _UNRELEASED.match(start.title):
            continue
        later = headings[position + 1 :]
        ends = (h.first_line for h in later if h.version or h.level <= start.level)
        numbers = range(start.end_line, next(ends, len(lines)))
        body = "\n".join(lines[number] for number in numbers if number not in in_headings)
        if re.search(r"\w", _NOT_A_NOTE.sub("", body)):
            raise BuildError(
                f'{PATH} has changes under "Unreleased", which the notes of {version} would omit.',
                "Raise the version, and move them to its section.",
            )


def _headings(text: str) -> list[_Heading]:
    """The document's own headings: not those in code, comments, quotations or lists."""
    tokens, headings = MarkdownIt().parse(text), []
    for opening, content in pairwise(tokens):
        if opening.type == "heading_open" and opening.level == 0 and opening.map:
            parts = (c.content for c in content.children or () if c.type in ("text", "code_inline"))
            title = "".join(parts).lower()
            first, end = opening.map
            headings.append(_Heading(int(opening.tag[1:]), first, end, title, *_parse_title(title)))
    return headings


def _parse_title(title: str) -> tuple[str, Version | None]:
    """The label and the version in a heading's text, if it is that of a release."""
    title = _LEADING_DATE.sub("", _NUMERIC_DATE.sub(" ", title))
    found = list(_VERSION.finditer(title))
    # A bare number, as in "Studio 2 1.2.0", is a version only if nothing else is.
    match = next((item for item in found if "." in item[1]), found[0] if found else None)
    if match is None:
        return "", None
    words = re.findall(r"\w+", title[: match.start()])
    if len(words) > _MOST_LABEL_WORDS or (words and words[-1] in _PREPOSITIONS):
        return "", None
    try:
        return " ".join(words), Version(re.sub(r"[ (]+", "", match[1]))
    except ValueError:
        return "", None


def _heading_for(version: Version, headings: list[_Heading]) -> _Heading | None:
    """Of those that name the version, the plainest and then the highest."""
    # 1.2 equals 1.2.0, but may head a whole series.
    own = [h for h in headings if h.version == version and h.version.release == version.release]
    own = [heading for heading in own if heading.label in _PLAIN_LABELS] or own
    highest = [heading for heading in own if heading.level == min(h.level for h in own)]
    if len(highest) > 1:
        numbers = " and ".join(str(heading.first_line + 1) for heading in highest[:2])
        raise BuildError(
            f"{PATH} has more than one section for {version}, at lines {numbers}.",
            f"Keep one, or head this release's with just `## {version}`.",
        )
    return highest[0] if highest else None


def _section_end(start: _Heading, later: list[_Heading], lines: list[str]) -> int:
    """The line at which a section ends: at the next release, or at a heading of its own rank."""
    # standard-version writes a patch release and its "Bug Fixes" both at the third level.
    has_parts_at_its_level = (
        start.level >= 3
        and bool(later)
        and later[0].level == start.level
        and not "".join(lines[start.end_line : later[0].first_line]).strip()
    )
    for heading in later:
        # Another label, or another count of numbers, is a part such as "Python 3.12 support".
        is_release = (
            heading.version is not None
            and start.version is not None
            and heading.version != start.version
            and heading.label in (start.label, *_PLAIN_LABELS)
            and len(heading.version.release) >= min(len(start.version.release), 2)
        )
        is_peer = heading.level == start.level and not has_parts_at_its_level
        if is_release or is_peer or heading.level < start.level:
            return heading.first_line
    return len(lines)
