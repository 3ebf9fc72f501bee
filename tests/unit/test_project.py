"""What this repository says about itself."""

import re
from pathlib import Path

from litesmith import __version__, config, targets
from litesmith.cli import parser

ROOT = Path(__file__).parents[2]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_one_version_throughout():
    assert config.load(ROOT / config.FILE, {}).version == __version__
    assert f"## {__version__}" in read("CHANGELOG.md")


def test_the_docs_have_every_command_setting_and_target():
    reference = read("docs/commands.md")
    commands = re.findall(r"(?m)^    ([a-z][a-z-]+)", parser.make().format_help())
    assert len(commands) > 10
    assert all(f"`{name}" in reference for name in commands)
    assert all(f"`{name}" in reference for name in config.Settings.__struct_encode_fields__)
    assert all(f"`{n}`" in read("docs/armnn.md") for n in config.Armnn.__struct_encode_fields__)
    assert all(f"`{name}`" in read("docs/targets.md") for name in targets.known())


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        links = re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8"))
        for name, anchor in links:
            text = (page.parent / (name or page.name)).read_text(encoding="utf-8")
            titles = (re.sub(r"[^\w -]", "", title) for title in re.findall(r"(?m)^#+ (.+)", text))
            assert anchor in ("", *(t.lower().replace(" ", "-") for t in titles)), (page.name, name)
