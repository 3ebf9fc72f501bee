"""Makes an empty npm project with the packed runtime in it, and runs Node there.

python -m tests.support.web PACKAGE MODEL...    times the models beside LiteRT.js
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from litesmith.system import files

ROOT = Path(__file__).parents[2]


def project(folder, package):
    """Installs the package and the tools of tests/web, and copies the scripts that use them."""
    shutil.copytree(ROOT / "tests/web", folder, ignore=shutil.ignore_patterns("node_modules"))
    quietly = ("--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error")
    subprocess.run(
        [shutil.which("npm"), "install", *quietly, package.resolve()], cwd=folder, check=True
    )
    return folder


def node(folder, *arguments):
    env = os.environ | {"CHROMIUM": shutil.which("chromium") or shutil.which("google-chrome") or ""}
    subprocess.run(["node", *arguments], cwd=folder, env=env, check=True, timeout=900)


if __name__ == "__main__":
    tarball, *models = map(Path, sys.argv[1:])
    with files.temporary_folder() as scratch:
        made = project(scratch / "project", tarball)
        node(made, "bench.js", *(Path(shutil.copy(model, made)).name for model in models))
