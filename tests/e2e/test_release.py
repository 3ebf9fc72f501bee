"""Rehearses a release on loopback, without the workflows."""

import gzip
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
import requests
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from litesmith import packages
from litesmith.cli import main
from litesmith.core import manifest, targets
from litesmith.system import resources
from tests.support import mobile, servers, wheels
from tests.support.origins import commit_all, git

HOST = targets.host().name
SETTINGS = """
version = "1.2.0"
models = ["digits.tflite"]
package.c.name = "acme-c"
package.wheel.name = "acme-runtime"
package.unity.name = "com.acme.runtime"
package.android.name = "acme-android"
package.apple.name = "AcmeRuntime"

[release]
repository = "acme/runtime"
targets = ["{host}", "android-x86", "ios-arm64"]
never-run = ["android-x86", "ios-arm64"]
packages = {formats}
optional-delegates = ["metal", "coreml"]
index = true
github-api-url = "{hub}/api/v1"
index-upload-url = "{index}"
index-url = "{index}+simple/"
npm-registry = "{hub}/api/packages/acme/npm"
maven-repository = "{hub}/api/packages/acme/maven/"
"""
RUN_A_MODEL = """
from acme_runtime.interpreter import Interpreter
model = Interpreter("digits.tflite")
model.allocate_tensors()
model.invoke()
print(model.get_tensor(model.get_output_details()[0]["index"]).shape)
"""


@pytest.fixture(scope="module")
def hub(need):
    with servers.gitea(need("gitea")) as server:
        servers.gitea_api(server, "POST", "user/repos", json={"name": "runtime"})
        yield server


@pytest.fixture(scope="module")
def index():
    with servers.devpi() as server:
        yield server


@pytest.fixture(scope="module")
def packed(hub, index, need, tmp_path_factory):
    """An app team's checkout: tagged, built and packed."""
    need("javac")
    folder = tmp_path_factory.mktemp("app é")
    shutil.copy(resources.EXAMPLE_MODEL, folder)
    formats = [*packages.by_name()]  # So that every format, and any new one, is released.
    settings = SETTINGS.format(hub=hub.url, index=index.url, host=HOST, formats=formats)
    (folder / "litesmith.toml").write_text(settings)
    (folder / "CHANGELOG.md").write_text("## 1.2.0\n\nReads digits.\n")
    commit_all(folder)
    remote = hub.url.replace("//", f"//{hub.user}:{hub.token}@") + "/acme/runtime.git"
    git(folder, "remote", "add", "origin", remote)
    git(folder, "push", "origin", "HEAD")
    git(folder, "config", "user.name", "Test")
    git(folder, "config", "user.email", "test@localhost")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert (main(["release", "tag"]), main(["build"])) == (0, 0)
        mobile.android(Path("dist", HOST), "dist", "x86")
        mobile.apple(Path("dist", HOST), "dist", "ios-arm64")
        assert (main(["package", "wheel"]), main(["package", "--release"])) == (0, 0)
    return folder


@pytest.fixture(autouse=True)
def checkout(packed, hub, index, monkeypatch):
    monkeypatch.chdir(shutil.copytree(packed, "app"))
    monkeypatch.setenv("GITHUB_TOKEN", hub.token)
    monkeypatch.setenv("NPM_TOKEN", hub.token)
    monkeypatch.setenv("MAVEN_USERNAME", hub.user)
    monkeypatch.setenv("MAVEN_PASSWORD", hub.token)
    monkeypatch.setenv("TWINE_USERNAME", index.user)
    monkeypatch.setenv("TWINE_PASSWORD", index.token)


def releases(hub):
    return servers.gitea_api(hub, "GET", "repos/acme/runtime/releases")


def edit_settings(old, new):
    path = Path("litesmith.toml")
    path.write_text(path.read_text().replace(old, new))


def assert_the_registries_serve_it(hub, need, released):
    npm = [need("npm"), f"--registry={hub.url}/api/packages/acme/npm/", "--cache=npm", "--no-audit"]
    npm += ["--no-update-notifier", "install", "--prefix=game", "com.acme.runtime"]
    subprocess.run(npm, check=True)
    assert main(["audit", "game/node_modules/com.acme.runtime"]) == 0
    assert Path("game/node_modules/com.acme.runtime/Plugins/Android/tensorflow-lite.aar").exists()

    artifact = f"{hub.url}/api/packages/acme/maven/litesmith/acme-android"
    stored = requests.get(f"{artifact}/1.2.0/acme-android-1.2.0.aar").content
    assert stored == released["acme-android.aar"]
    assert "<version>1.2.0</version>" in requests.get(f"{artifact}/maven-metadata.xml").text


def test_a_release_is_checked_before_its_tag(cli, hub, monkeypatch):
    git(".", "tag", "--delete", "v1.2.0")
    Path("CHANGELOG.md").write_text("## Unreleased\n\nFaster.\n\n## 1.2.0\n\nReads digits.\n")
    monkeypatch.delenv("MAVEN_PASSWORD")
    for step in ("tag", "check", "prepare", "publish"):
        refused = cli("release", step)
        assert (refused.code, 'under "Unreleased"' in refused.err) == (1, True)
    assert cli("release", "publish", "--before-tag").code == 2
    assert cli("release", "prepare", "--before-tag").code == 0
    outcome = cli("release", "check", "--before-tag")
    assert outcome.code == 0, outcome.err
    for warning in ('under "Unreleased"', "not tagged v1.2.0", "MAVEN_PASSWORD is not set"):
        assert warning in outcome.err
    for remark in ("no project acme-runtime yet", "no package com.acme.runtime", "was not asked"):
        assert remark in outcome.out
    assert releases(hub) == []

    monkeypatch.setenv("GITHUB_TOKEN", "not-the-token")
    refused = cli("release", "check", "--before-tag")
    assert (refused.code, "Could not ask GitHub" in refused.err) == (1, True)


def test_a_whole_release(cli, need, hub, index, monkeypatch):
    assert "GitHub and the index" in cli("release", "publish", "--dry-run").out
    assert releases(hub) == []

    with monkeypatch.context() as patch:
        patch.setenv("TWINE_PASSWORD", "not-the-password")
        refused = cli("release", "publish")
    assert "Check the credentials" in refused.err
    assert [release["draft"] for release in releases(hub)] == [True]

    for outcome in (cli("release", "publish"), cli("release", "publish")):
        assert outcome.code == 0, outcome.err
        assert not any(token in outcome.out + outcome.err for token in (hub.token, index.token))
    (release,) = releases(hub)
    assert not release["draft"]
    assert release["body"].startswith("Reads digits.")
    assert "ran natively" in release["body"]
    assert (
        "not in this release:\n\n- The Metal delegate for ios-arm64\n- The Core" in release["body"]
    )

    got = {a["name"]: requests.get(a["browser_download_url"]).content for a in release["assets"]}
    assert len(got) == len(release["assets"])
    added = {f"acme-c-1.2.0{end}" for end in ("-sources.tar.gz", "-symbols.zip", ".cdx.json")}
    packed = {path.name for path in Path("dist/packages").iterdir()}
    assert got.keys() == {*packed, *added, "SHA256SUMS"}
    others = {"com.acme.runtime-1.2.0.tgz", "acme-android.aar", "AcmeRuntime.xcframework.zip"}
    assert "acme_runtime_swap-1.2.0-py3-none-any.whl" in got
    assert others | {"acme-android.pom", "Package.swift"} < got.keys()
    sums = dict(line.split()[::-1] for line in got.pop("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(content).hexdigest() for name, content in got.items()}
    sbom = got["acme-c-1.2.0.cdx.json"].decode()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(sbom) is None
    assert '"xnnpack"' in sbom

    options = ["--no-deps", "--target", "site", "--index-url", f"{index.url}+simple/"]
    assert wheels.module("pip", "--isolated", "install", *options, "acme-runtime").returncode == 0
    environment = {**os.environ, "PYTHONPATH": "site"}
    said = subprocess.check_output([sys.executable, "-c", RUN_A_MODEL], env=environment, text=True)
    assert said.strip() == "(1, 10)"

    assert_the_registries_serve_it(hub, need, got)

    edit_settings("[release]", 'package.wheel.module = "other"\n[release]')
    assert cli("package", "wheel").code == 0
    assert "The index already has acme_runtime-1.2.0" in cli("release", "publish").err
    assert cli("release", "check").code == 1
    early = cli("release", "check", "--before-tag")
    assert (early.code, "The index already has" in early.err) == (0, True)
    assert releases(hub)[0]["assets"][0]["id"] == release["assets"][0]["id"]

    edit_settings("index = true", "")
    for name, complaint in {
        "acme-android.pom": "repository already has acme-android.pom",
        "com.acme.runtime-1.2.0.tgz": "registry already has com.acme.runtime-1.2.0.tgz",
    }.items():
        with Path("dist/packages", name).open("ab") as file:
            file.write(b"\n" if name.endswith(".pom") else gzip.compress(b""))
        assert complaint in cli("release", "publish").err


def test_check_reports_every_fault_at_once(cli, monkeypatch):
    assert cli("release", "check").code == 0
    for name in ("GITHUB_TOKEN", "GH_TOKEN", "TWINE_USERNAME", "TWINE_PASSWORD", "MAVEN_PASSWORD"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NPM_TOKEN", "")  # As a workflow gives a secret that is not set.
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "of no use with this index")
    edit_settings("index = true", 'index = true\ndelegates = ["nnapi"]')
    edit_settings('package.c.name = "acme-c"', "")
    edit_settings("targets = [", 'targets = ["linux-armv7", ')
    edit_settings("[release]", 'size-budget = "1 kB"\n[release]')
    folder = Path("dist", HOST)
    built = manifest.read(folder)
    (folder / built.files[0].path).write_text("rebuilt")
    library = f"lib/{targets.host().library}"
    with (folder / library).open("ab") as stream:
        stream.write(b"rebuilt")
    files = tuple(manifest.describe(folder, file.path) for file in built.files)
    manifest.write(folder, msgspec.structs.replace(built, evidence="inspected", files=files))
    outcome = cli("release", "publish")
    assert outcome.code == 1
    for complaint in (
        "GITHUB_TOKEN is not set",
        "TWINE_USERNAME is not set",
        "TWINE_PASSWORD is not set",
        "NPM_TOKEN is not set",
        "MAVEN_PASSWORD is not set",
        "android-x86 lacks the nnapi delegate",
        "linux-armv7 has not been built",
        f"{HOST} is inspected",
        "set package.c.name",
        "has not been packed",
        "is not part of this release",
        "was not packed from the present",
        "[size-budget]",
    ):
        assert complaint in outcome.err
