"""What this repository says about itself."""

import io
import re
import tokenize
from pathlib import Path

from litesmith import __version__
from litesmith.core import settings_file, targets
from litesmith.core.settings import ReleaseSettings, Settings
from litesmith.publish import changelog
from litesmith.stages import configure

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_one_version_throughout():
    assert configure.load(ROOT / settings_file.NAME, {}).version == __version__
    assert f"## {__version__}" in read("CHANGELOG.md")


def test_the_newest_section_of_the_changelog_is_read_whole_as_release_notes():
    newest, older = re.split(r"(?m)^## .*\n", read("CHANGELOG.md"))[1:3]
    changelog.PATH.write_text(f"## 9.0.0\n{newest}## 8.0.0\n{older}", encoding="utf-8")
    assert changelog.section("9.0.0") == newest.strip()


def test_the_docs_have_every_command_setting_and_target(cli):
    reference = read("docs/commands.md")
    commands = re.findall(r"(?m)^    ([a-z][a-z-]+)", cli("--help").out)
    assert len(commands) > 10
    assert all(f"`{name}" in reference for name in commands)
    assert all(f"`{name}" in reference for name in settings_file.fields(Settings))
    pages = {"armnn": read("docs/armnn.md"), "release": read("docs/releasing.md")}
    for section in (ReleaseSettings, *configure.plugin_sections()):
        page = pages.get("".join(section.TABLE), reference)
        assert [key for key in settings_file.fields(section) if f"{key}`" not in page] == []
    assert all(f"`{name}`" in read("docs/targets.md") for name in targets.known())


def test_links_between_pages_lead_somewhere():
    for page in (*PAGES, ROOT / "CHANGELOG.md"):
        links = re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8"))
        for name, anchor in links:
            text = (page.parent / (name or page.name)).read_text(encoding="utf-8")
            titles = (re.sub(r"[^\w -]", "", title) for title in re.findall(r"(?m)^#+ (.+)", text))
            assert anchor in ("", *(t.lower().replace(" ", "-") for t in titles)), (page.name, name)


def test_the_paths_that_the_pages_name_exist():
    text = "".join(map(read, PAGES))
    paths = re.findall(
        r"`((?:\.ci|bindings|examples|patches|pipeline|tests|toolchains)/\S*)`", text
    )
    patterns = {re.sub(r"<\w+>", "*", path) for path in paths}
    assert patterns
    assert [pattern for pattern in patterns if not any(ROOT.glob(pattern))] == []


def test_each_message_under_troubleshooting_is_in_the_source():
    suffixes = (".c", ".cc", ".h", ".patch", ".py")
    folders = (ROOT / name for name in ("bindings", "patches", "pipeline"))
    paths = (path for folder in folders for path in folder.rglob("*") if path.suffix in suffixes)
    # A message may go on in a second literal, on the next line.
    source = re.sub(r'"\n\+? *f?"', "", "".join(map(read, paths)))
    cells = re.findall(r"(?m)^\| (`.*?) \|", read("docs/troubleshooting.md"))
    messages = re.findall("`(.*?)`", "".join(cells))
    patterns = {text: ".+".join(map(re.escape, text.split("..."))) for text in messages}
    assert patterns
    assert [text for text, pattern in patterns.items() if not re.search(pattern, source)] == []


def test_the_readme_has_the_sizes_that_the_docs_have():
    size = r"[\d.]+ MB"
    stated = re.findall(size, read("docs/performance.md") + read("docs/sources.md"))
    repeated = re.findall(size, read("README.md"))
    assert repeated
    assert {*repeated} <= {*stated}


def test_the_engines_name_no_delegate_format_or_channel():
    names = r"(?i)\b(arm ?nn|gpu|nnapi|metal|core ?ml|unity|wheel|aar|xcframework|github|pypi)\b"
    package = ROOT / "pipeline" / "litesmith"
    for path in (
        p for engine in ("compile", "verify", "audit") for p in package.glob(f"{engine}/**/*.py")
    ):
        tokens = tokenize.generate_tokens(io.StringIO(path.read_text(encoding="utf-8")).readline)
        code = " ".join(token.string for token in tokens if token.type != tokenize.COMMENT)
        assert re.findall(names, code) == [], path
