import pytest

from litesmith.publish import changelog
from litesmith.system.errors import BuildError


def section(text, version="1.2.0"):
    changelog.PATH.write_bytes(text.encode())
    return changelog.section(version)


@pytest.mark.parametrize(
    "heading",
    [
        "## {}",
        "## [{}] - 2024-01-01",
        "### [{}](https://example.org/compare/1.0.0...9.9.9) (2024-01-01)",
        "## Version {}",
        "# Release {}",
        "## myapp {}",
        "## My App 2 v{}",
        "## myapp@{}",
        "## V{}",
        "## 2024-01-01 - {}",
        "## 01.02.2024: {}",
        "## January 5th, 2024 ({})",
        "## 5. März 2024 - Release {}",
        "## {} May 2024, with 2 fixes",
        "## **{}**",
        "## `{}` ##",
        "{}\n=====",
        "Version {} (5 May 2024)\n-----",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_kind_of_heading(heading, newline):
    notes = {"1.10.0": "Newer", "1.2.0": "Ours", "1.1.0": "Older"}
    text = "".join(f"{heading.format(version)}\n\n{body}\n\n" for version, body in notes.items())
    assert section("\ufeff" + text.replace("\n", newline)) == "Ours"


@pytest.mark.parametrize(
    "body",
    [
        "Run:\n```sh\n# a comment\n## 1.1.9\n```\nand more",
        "Run:\n\n    # a comment\n\nand more",
        "> # Quoted\n\nand more",
        "### Upgrading from 1.1.0\nDo this.\n### Python 3.12 support\nYes.\n### 2 new ops\nYes",
    ],
)
def test_what_only_looks_like_its_end(body):
    assert section(f"## 1.2.0\n{body}\n\n## 1.1.0\nOlder") == body


@pytest.mark.parametrize(
    "before",
    [
        "<!--\n## 1.2.0\nA template\n-->",
        "```\n## 1.2.0\n```",
        "## 1.2.0 rc1\nEarly",
        "## 1.2.0-beta.2\nEarly",
        "## 1.2.0 (RC 1)\nEarly",
        "## 1.2.0.1\nLater",
        "## 11.2.0\nLater",
        "## 1.3.0\n### Upgrading from 1.2.0\nLater",
        "## server 1.2.0\nAnother product",
    ],
)
def test_what_only_looks_like_its_start(before):
    assert section(f"{before}\n\n## 1.2.0\nOurs") == "Ours"


@pytest.mark.parametrize("heading", ["## {}", "## Jan. 5, 2024: {}", "## {} (5 May 2024)"])
@pytest.mark.parametrize("version", ["7", "2024.1"])
def test_a_version_that_could_be_part_of_a_date(heading, version):
    assert section(f"{heading.format(version)}\nOurs\n{heading.format(6)}\nOld", version) == "Ours"


def test_a_pre_release_is_found_in_any_spelling():
    assert section("## 1.2.0\nFinal\n## 1.2.0 rc1\nEarly\n## 1.1.0\nOld", "1.2.0-rc.1") == "Early"


def test_conventional_changelog_puts_patch_releases_a_level_lower():
    text = "# [1.2.0](u) (2024-01-01)\n### Features\n* ours\n## [1.1.1](u) (2023-01-01)\n* older"
    assert section(text) == "### Features\n* ours"


def test_standard_version_puts_a_patch_release_at_the_level_of_its_parts():
    parts = "### Features\n* one\n\n### Bug Fixes\n* two"
    text = f"### [1.2.1](u) (2024-01-01)\n\n{parts}\n\n### [1.2.0](u) (2023-01-01)\n* older"
    assert section(text, "1.2.1") == parts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("## 1.2.0\n## 1.1.0\nOlder", "has nothing for 1.2.0"),
        ("## 1.2.0\n<!-- Write here -->\n## Thanks\nTo all", "has nothing for 1.2.0"),
        ("## 1.2.0 rc1\nEarly", "has nothing for 1.2.0"),
        ("## client 1.2.0\nOne\n## server 1.2.0\nTwo", "at lines 1 and 3"),
    ],
)
def test_no_section_or_several_is_an_error(text, message):
    with pytest.raises(BuildError, match=message):
        section(text)


@pytest.mark.parametrize(
    "unreleased",
    ["## Unreleased\n\n- Faster.", "## [Unreleased]\n### Fixed\n- A crash.", "# UNRELEASED\nNew."],
)
def test_changes_that_the_notes_would_omit_are_refused(unreleased):
    with pytest.raises(BuildError, match='under "Unreleased", which the notes'):
        section(f"{unreleased}\n\n## 1.2.0\n\nOld.")


@pytest.mark.parametrize(
    "template",
    [
        "",
        "### Added\n\n### Fixed\n\n-",
        "<!-- Add notes\nhere. -->",
        "[Unreleased]: https://a.test",
    ],
)
def test_an_empty_unreleased_section_is_no_obstacle(template):
    assert section(f"## [Unreleased]\n\n{template}\n\n## 1.2.0\n\nOld.") == "Old."
