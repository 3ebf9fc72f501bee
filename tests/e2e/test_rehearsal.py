"""Pushes a tag, and runs the real workflows under act, against Gitea and devpi on loopback."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from functools import partial
from pathlib import Path

import pytest
import requests

from litesmith import __version__, packages
from litesmith.core import targets
from litesmith.system import archive, files
from tests.e2e.test_manual import CLONE, REMOTE, Edit, read, steps_in
from tests.support import sdks, servers, wheels, workflows
from tests.support.origins import commit_all, git

pytestmark = pytest.mark.rehearsal

ROOT = Path(__file__).parents[2]
TARGETS = ["linux-x86_64", "linux-aarch64", "windows-x86_64", "macos-arm64"]
MOBILE = [name for name, target in targets.known().items() if target.os.is_mobile]
OUR_TARGETS = [*TARGETS, *MOBILE, "wasm32"]

# There is no Arm, Windows or macOS runner here, and nothing that can run a Mac's code.
RELEASE = """
targets = {targets}
no-runner = {others}
never-run = {never_run}
index = true
github-api-url = "{hub.url}/api/v1"
index-upload-url = "{index.url}"
index-url = "{index.url}+simple/"
npm-registry = "{hub.url}/api/packages/acme/npm/"
"""
# Tailored, so that it takes minutes.
OUR_SETTINGS = """
version = "{version}"
models = ["examples/digits.tflite", "examples/dense.tflite"]
package.c.name = "acme-fork"
package.wheel.name = "acme-fork"
package.swap.name = "acme-fork"
package.unity.name = "com.acme.fork"
package.android.name = "acme-fork"
package.apple.name = "AcmeFork"
package.web.name = "acme-fork-web"

[release]
repository = "acme/litesmith"
packages = {formats}
also = ["litesmith-{{version}}.tar.gz", "litesmith-{{version}}-py3-none-any.whl"]
optional-delegates = ["metal:macos-arm64"] # It fails, for want of Xcode.
"""
FROM_PYTHON = """
import sys, importlib, numpy
model = importlib.import_module(sys.argv[1] + ".interpreter").Interpreter(sys.argv[2])
image = numpy.full((1, 8, 8, 1), -128, "int8")
image[0, :, 3:5] = 127
print(model.get_signature_runner()(image=image)["probabilities"].argmax())
"""


@pytest.fixture(scope="module")
def hub(need):
    with servers.gitea(need("gitea")) as server:
        yield server


@pytest.fixture(scope="module")
def index():
    with servers.devpi() as server:
        yield server


@pytest.fixture
def secrets(hub, index):
    names = ("GITHUB_TOKEN", "NPM_TOKEN", "TWINE_USERNAME", "TWINE_PASSWORD")
    return dict(zip(names, (hub.token, hub.token, index.user, index.token), strict=True))


@pytest.fixture(scope="module")
def clone(hub, index, tmp_path_factory):
    """This repository as it stands, with other settings, pushed to Gitea."""
    folder = tmp_path_factory.mktemp("litesmith")
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").split("\n"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    settings = OUR_SETTINGS.format(version=__version__, formats=[*packages.by_name()])
    (folder / "litesmith.toml").write_text(settings + release_of(OUR_TARGETS, hub, index))
    commit_all(folder)
    git(folder, "config", "user.name", "Test")
    git(folder, "config", "user.email", "test@localhost")
    git(folder, "remote", "add", "origin", new_repository(hub, "litesmith"))
    git(folder, "push", "origin", "HEAD")
    return folder


def release_of(names, hub, index):
    never_run = [name for name in names if name in ("macos-arm64", *MOBILE)]
    return RELEASE.format(
        targets=names, others=names[1:], never_run=never_run, hub=hub, index=index
    )


def new_repository(hub, name):
    """Returns the address to push to."""
    servers.gitea_api(hub, "POST", "user/repos", json={"name": name})
    return hub.url.replace("//", f"//{hub.user}:{hub.token}@") + f"/acme/{name}.git"


def releases(hub, name):
    return servers.gitea_api(hub, "GET", f"repos/acme/{name}/releases")


def assert_passed(outcome):
    code, log = outcome
    assert code == 0, log[-6000:]


def assert_finishes_after_a_stop(first_try, run, hub, name, secrets, names):
    """The index refuses the first try, when GitHub and npm already have their files."""
    code, log = first_try(secrets | {"TWINE_PASSWORD": "not-the-password"})
    assert code == 1
    assert "Check the credentials" in log, log[-6000:]
    (draft,) = releases(hub, name)
    assert draft["draft"]

    assert_passed(run.rerun("publish", secrets))
    (release,) = releases(hub, name)
    assert (release["id"], release["draft"]) == (draft["id"], False)
    assert [a["id"] for a in release["assets"]] == [a["id"] for a in draft["assets"]]
    got = {a["name"]: requests.get(a["browser_download_url"]).content for a in release["assets"]}
    assert run.attested() == {n: hashlib.sha256(data).hexdigest() for n, data in got.items()}
    for target in {*names} - {"wasm32"}:  # That has only its npm package.
        assert any(re.search(rf"-{target}\.(tar\.gz|zip)$", name) for name in got)
        assert any(name.endswith(".whl") and wheels.PLATFORMS[target][0] in name for name in got)
    for evidence in ("ran natively", "ran under emulation", "inspected only"):
        assert evidence in release["body"]
    return got


def assert_each_kind_of_install_runs_a_model(need, hub, index, downloads, name):
    model = ROOT / "examples" / "digits.tflite"
    options = ["--no-deps", "--target", "site", "--index-url", f"{index.url}+simple/"]
    assert wheels.module("pip", "--isolated", "install", *options, f"acme-{name}").returncode == 0
    command = [sys.executable, "-c", FROM_PYTHON, f"acme_{name}", model]
    assert subprocess.check_output(command, env={**os.environ, "PYTHONPATH": "site"}) == b"1\n"

    Path("c.tar.gz").write_bytes(
        next(d for n, d in downloads.items() if n.endswith("-linux-x86_64.tar.gz"))
    )
    shutil.unpack_archive("c.tar.gz", "c")
    (unpacked,) = Path("c").resolve().iterdir()
    registry = f"--registry={hub.url}/api/packages/acme/npm/"
    npm = [need("npm"), "install", registry, "--cache=npm", "--no-audit", "--no-update-notifier"]
    subprocess.run([*npm, "--prefix=game", f"com.acme.{name}"], check=True)
    plugins = Path(f"game/node_modules/com.acme.{name}/Plugins/Linux/x86_64").resolve()

    Path("image").write_bytes((b"\x80" * 3 + b"\x7f" * 2 + b"\x80" * 3) * 8)
    for folder in (unpacked / "lib", plugins):
        flags = ["-I", unpacked / "include", "-L", folder, f"-Wl,-rpath,{folder}"]
        source = ROOT / "examples" / "classify.c"
        subprocess.run([need("cc"), source, *flags, "-ltensorflowlite_c", "-o", "main"], check=True)
        assert subprocess.check_output(["./main", model, "image"]) == b"1\n"


def assert_two_faults_are_named_and_nothing_is_published(run, hub, secrets, tmp_path):
    sdks.program(tmp_path / "broken" / "wine", "raise SystemExit('A planted fault')")
    faults = {"PATH": f"{tmp_path / 'broken'}{os.pathsep}{os.environ['PATH']}"}
    code, log = run.start(secrets, faults | {"DAMAGED_ARTIFACT": "unproved-android-x86"})
    assert (code, releases(hub, "litesmith")) == (1, [])
    summary = log.partition(f"2 of {len(OUR_TARGETS)} targets failed")[2]
    for named in (
        "windows-x86_64 did not build",
        "A planted fault",
        "android-x86 was built, and failed",
        "is not the file in the manifest",
    ):
        assert named in summary, log[-6000:]


def assert_the_mobile_packages_are_whole(cli, downloads):
    for name, content in downloads.items():
        files.put(Path("downloads", name), content)
    outcome = cli("audit", "--json", "downloads")
    assert (outcome.code, outcome.json()["findings"]) == (0, [])

    def members(name):
        return " ".join(archive.walk(Path("downloads", name), lambda _: True))

    abis = [name.removeprefix("android-") for name in MOBILE if name.startswith("android")]
    assert all(f"jni/{abi}/libtensorflowlite_jni.so" in members("acme-fork.aar") for abi in abis)
    for folder in ("ios-arm64/", "ios-arm64_x86_64-simulator/", "macos-arm64/"):
        assert folder in members("AcmeFork.xcframework.zip")
    assert "package/lib/libtensorflowlite_c.wasm" in members(f"acme-fork-web-{__version__}.tgz")
    for folder in ("Android", "iOS", "Linux", "macOS", "Windows"):
        assert f"Plugins/{folder}/" in members(f"com.acme.fork-{__version__}.tgz")
    assert any("_swap-" in name for name in downloads)


def test_this_repositorys_workflows(cli, need, hub, index, secrets, clone, tmp_path, monkeypatch):
    need("wine")
    with monkeypatch.context() as patch:
        patch.chdir(clone)
        assert cli("release", "tag").code == 0
        planned = {b["target"]: b for b in cli("plan", "--release", "--json").json()["builds"]}
    remote, tag = f"{hub.url}/acme/litesmith.git", f"v{__version__}"
    run = workflows.Run(need("act"), clone, "release.yml", tag, remote, tmp_path / "run")
    assert_two_faults_are_named_and_nothing_is_published(run, hub, secrets, tmp_path)
    failed = [planned["windows-x86_64"], planned["android-x86"]]
    assert_passed(run.rerun_builds("build.yml", failed[:1], failed))

    assert_passed(run.rerun("publish", secrets, "workflow_dispatch"))
    assert releases(hub, "litesmith") == []  # That was a dry run.

    publish = partial(run.rerun, "publish")
    downloads = assert_finishes_after_a_stop(publish, run, hub, "litesmith", secrets, planned)
    assert "- The Metal delegate for macos-arm64" in releases(hub, "litesmith")[0]["body"]
    assert_the_mobile_packages_are_whole(cli, downloads)
    assert_each_kind_of_install_runs_a_model(need, hub, index, downloads, "fork")

    # The release's own bundle is a route to the sources.
    monkeypatch.setenv("LITESMITH_CACHE", str(tmp_path / "cache"))
    address = (
        f"{remote.removesuffix('.git')}/releases/download/{tag}/acme-fork-{tag[1:]}-sources.tar.gz"
    )
    assert cli("sources", "--sources", address).code == 0
    assert archive.is_archive(downloads[f"litesmith-{__version__}.tar.gz"])


def test_the_workflow_that_the_tutorial_gives(need, hub, index, secrets, clone, tmp_path):
    """The tutorial is followed up to its tag, and its last section then makes the release."""
    venv.create(tmp_path / "venv", with_pip=True)
    app = tmp_path / "app"
    app.mkdir()
    identity = {f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")}
    identity |= {f"GIT_{who}_EMAIL": "test@localhost" for who in ("AUTHOR", "COMMITTER")}
    path = f"{tmp_path / 'venv' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | identity | {"PATH": path, "PYTHONPATH": ""}
    remote = new_repository(hub, "digits")

    def shell(line):
        line = line.replace(CLONE, str(clone)).replace(REMOTE, remote)
        subprocess.run(line, shell=True, cwd=app, env=env, check=True)

    first, _, rest = read("docs/tutorial.md").partition("`release tag` checks")
    for step in steps_in(first):
        if isinstance(step, Edit):
            Edit(str(app / step.name), step.text, step.append).apply()
        else:
            shell(step.line)
    settings = (app / "litesmith.toml").read_text().replace('"wheel"]', '"wheel", "unity"]')
    settings += release_of(TARGETS, hub, index)
    settings += '[package.unity]\nname = "com.acme.digits"\n'
    (app / "litesmith.toml").write_text(settings)
    for step in steps_in(rest.partition("## Let GitHub")[2]):
        shell(step.line)
    assert hub.token not in (app / ".github/workflows/litesmith.yml").read_text()

    def run_for(tag):
        shell("git add . && git commit -m Release && git push origin HEAD && litesmith release tag")
        address = f"{hub.url}/acme/digits.git"
        return workflows.Run(need("act"), app, "litesmith.yml", tag, address, tmp_path / tag)

    run = run_for("v0.1.0")
    downloads = assert_finishes_after_a_stop(run.start, run, hub, "digits", secrets, TARGETS)
    assert_each_kind_of_install_runs_a_model(need, hub, index, downloads, "digits")

    # One build of the next version fails, since only Windows' is over this budget.
    settings = settings.replace('version = "0.1.0"', 'version = "0.2.0"\nsize-budget = "1.15 MB"')
    (app / "litesmith.toml").write_text(settings.replace(str(TARGETS), str(TARGETS[::2])))
    (app / "CHANGELOG.md").write_text("## 0.2.0\n\nGrows.\n")
    failing = run_for("v0.2.0")
    (failing.folder).mkdir()
    (failing.folder / "python").symlink_to(tmp_path / "v0.1.0" / "python")
    code, log = failing.start(secrets)
    assert code == 1
    assert re.search(
        r"1 of 2 targets failed.*windows-x86_64 did not build.*\[size-budget]", log, re.S
    )
    assert [release["tag_name"] for release in releases(hub, "digits")] == ["v0.1.0"]
