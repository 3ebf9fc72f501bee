import shutil
from pathlib import Path

import pytest

from litesmith.sources import patches
from litesmith.system import files, resources
from litesmith.system.errors import BuildError
from tests.support.origins import commit_all, git

PATCH = """\
Why it exists.

--- a/f.cc
+++ b/f.cc
@@ -1,3 +1,4 @@
 one

-two
+2
+2.5
@@ -6,1 +7,1 @@
-same
+changed
"""


def apply(text):
    Path("0001-mine.patch").write_text(PATCH)
    Path("f.cc").write_text(text)
    patches.apply(Path("0001-mine.patch").resolve(), Path())
    return Path("f.cc").read_text()


@pytest.mark.parametrize("shift", ["", "new\n" * 30])
def test_hunks_apply_at_the_match_nearest_to_where_they_should_be(shift):
    assert (
        apply(shift + "one\n\ntwo\nsame\nx\nsame\n") == shift + "one\n\n2\n2.5\nsame\nx\nchanged\n"
    )


def test_a_patch_that_does_not_apply_is_named_and_changes_nothing():
    with pytest.raises(BuildError, match=r"0001-mine\.patch does not apply to f\.cc"):
        apply("one\n\ntwo\nother\n")
    assert Path("f.cc").read_text() == "one\n\ntwo\nother\n"


@pytest.mark.parametrize("patch", sorted(resources.PATCHES.glob("*/*/*")), ids=lambda p: p.name)
def test_each_of_our_patches_is_numbered_and_opens_with_its_reason(patch):
    assert patch.name[:4].isdecimal()
    assert patch.read_text().partition("--- a/")[0].strip().endswith(".")


def test_what_git_writes_for_added_and_deleted_files_applies():
    files.put(Path("theirs/gone.cc"), b"old\n")
    files.put(Path("theirs/kept.cc"), b"one\ntwo\n")
    shutil.copytree("theirs", "ours")
    commit_all(Path("theirs"))
    Path("theirs/gone.cc").unlink()
    files.put(Path("theirs/kept.cc"), b"one\n2\n")
    files.put(Path("theirs/new/file.h"), b"a\n\nb\n")
    git(Path("theirs"), "add", "--all")
    Path("0001.patch").write_text(git(Path("theirs"), "diff", "--cached") + "\n")
    patches.apply(Path("0001.patch"), Path("ours"))
    patched = {name: Path("ours", name).read_text() for name in files.walk(Path("ours"))}
    assert patched == {"kept.cc": "one\n2\n", "new/file.h": "a\n\nb\n"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Only a reason.\n", "changes no file"),
        ("--- /dev/null\n+++ b/0001.patch\n@@ -0,0 +1 @@\n+x\n", "does not apply"),
    ],
)
def test_no_patch_is_silently_without_effect(text, message):
    Path("0001.patch").write_text(text)
    with pytest.raises(BuildError, match=message):
        patches.apply(Path("0001.patch"), Path())
