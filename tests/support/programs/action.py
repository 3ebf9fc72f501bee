"""Stands in for the marketplace actions that the workflows use, as each one's README describes it.

    python action.py NAME

The inputs are JSON in INPUTS, and REHEARSAL names the folder that outlives a job.
"""

import fnmatch
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

KEPT = Path(os.environ["REHEARSAL"])
ARTIFACTS = KEPT / "artifacts"


def checkout(inputs):
    """One commit and its tag, and no other history. The job gets no credentials."""
    ref = os.environ["GITHUB_REF"]
    for command in (
        ["init", "--quiet"],
        ["remote", "add", "origin", os.environ["REHEARSAL_REMOTE"]],
        ["fetch", "--quiet", "--no-tags", "--depth=1", "origin", f"+{ref}:{ref}"],
        ["checkout", "--quiet", "--detach", ref],
    ):
        subprocess.run(["git", *command], check=True)


def setup_python(inputs):
    """Jobs share one Python, of the version that runs the tests, which starts with only pip."""
    if not (KEPT / "python").exists():
        subprocess.run([sys.executable, "-m", "venv", KEPT / "python"], check=True)
    with Path(os.environ["GITHUB_PATH"]).open("a") as paths:
        paths.write(f"{KEPT / 'python' / 'bin'}\n")


def upload_artifact(inputs):
    """A name is taken once. Hidden files are left out, and file modes are lost."""
    path, stored = Path(inputs["path"]), ARTIFACTS / inputs["name"]
    if not path.exists():
        return  # The real one warns.
    if inputs["overwrite"] == "true":
        shutil.rmtree(stored, ignore_errors=True)
    if stored.exists():
        sys.exit(f"An artifact named {inputs['name']} already exists on the workflow run.")
    root = path if path.is_dir() else path.parent
    for file in path.rglob("*") if path.is_dir() else [path]:
        name = file.relative_to(root)
        if file.is_file() and not any(part.startswith(".") for part in name.parts):
            (stored / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, stored / name)


def download_artifact(inputs):
    """Several go to folders of their own, unless they are merged."""
    names = fnmatch.filter(os.listdir(ARTIFACTS), inputs["name"] or inputs["pattern"])  # noqa: PTH208
    if inputs["name"] and not names:
        sys.exit(f"Artifact not found for name: {inputs['name']}")
    for name in sorted(names):
        folder = Path(inputs["path"] or ".")
        if len(names) > 1 and inputs["merge-multiple"] != "true":
            folder /= name
        shutil.copytree(ARTIFACTS / name, folder, dirs_exist_ok=True)
        if name == os.environ.get("DAMAGED_ARTIFACT"):  # A fault that a test plants.
            next(folder.glob("*/lib/*")).write_bytes(b"damaged")


def cache(inputs):
    """Every look-up misses."""


def attest(inputs):
    """Notes the digests that would have been signed."""
    subjects = [path for line in inputs["subject-path"].split() for path in Path().glob(line)]
    if not subjects:
        sys.exit("Could not find subject at path")
    digests = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in subjects}
    (KEPT / "attested.json").write_text(json.dumps(digests))


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](json.loads(os.environ["INPUTS"]))
