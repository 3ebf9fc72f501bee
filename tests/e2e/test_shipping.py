"""What must not be shipped is stopped, and what may be is not."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from litesmith.core import manifest, targets
from litesmith.core.settings import Settings
from litesmith.stages import package, prove, record
from litesmith.system import archive, resources
from litesmith.verify import reference
from tests.support import builds, graphs, mobile

EXAMPLE = resources.EXAMPLE_MODEL
SETTINGS = 'version = "0.0.0"\npackage.c.name = "acme"\n'


@pytest.mark.parametrize("command", ["verify", "package c", "release check --dry-run"])
def test_a_build_that_lacks_an_op_of_todays_models_is_refused(cli, example, command):
    builds.copy(example, Path("dist"))
    graphs.one_op("TANH").save(Path("added.tflite"))
    Path("litesmith.toml").write_text(f'{SETTINGS}models = ["added.tflite"]')
    builds.tag()
    result = cli(*command.split())
    assert (result.code, "added.tflite: It needs TANH" in result.err) == (1, True), result.err


def test_a_model_that_cannot_be_read_hides_no_other(cli, example):
    builds.copy(example, Path("dist"))
    Path("models").mkdir()
    Path("models/cut.tflite").write_bytes(EXAMPLE.read_bytes()[:900])
    graphs.one_op("TANH").save(Path("models/new.tflite"))
    Path("litesmith.toml").write_text('models = ["absent", "models"]\nops = ["absent.toml"]')
    result = cli("verify")
    assert (result.code, "new.tflite: It needs TANH" in result.err) == (1, True), result.err
    assert result.err.count("not checked against it") == 3


@pytest.mark.parametrize("command", ["package c", "release check --dry-run"])
@pytest.mark.parametrize("setting", ['models = ["modles"]', 'ops = ["opps.toml"]'])
def test_a_misspelt_path_stops_a_package(cli, example, command, setting):
    builds.copy(example, Path("dist"))
    Path("litesmith.toml").write_text(SETTINGS + setting)
    builds.tag()
    result = cli(*command.split())
    assert (result.code, "were not made from that name" in result.err) == (2, True), result.err


def test_a_machine_that_lacks_the_builds_own_models_can_still_pack(cli):
    Path("private.tflite").write_bytes(EXAMPLE.read_bytes())
    Path("litesmith.toml").write_text('models = ["private.tflite"]')
    assert cli("build").code == 0
    Path("private.tflite").unlink()
    result = cli("package", "c")
    assert (result.code, "not checked against it" in result.err) == (0, True)


def test_a_build_that_does_not_keep_todays_tensors_is_refused(cli, example):
    builds.copy(example, Path("dist"))
    Path("litesmith.toml").write_text('keep-tensors = ["embeddings"]')
    assert "does not keep the tensor 'embeddings'" in cli("package", "c").err


def test_a_machine_without_the_models_can_still_verify(cli, example):
    builds.copy(example, Path("dist"))
    Path("litesmith.toml").write_text('models = ["absent.tflite"]')
    result = cli("verify")
    assert (result.code, "not checked against it" in result.err) == (0, True)


def test_a_build_that_was_never_compared_is_not_proved(cli, example, monkeypatch):
    monkeypatch.setattr(reference, "name", lambda: None)
    Path("litesmith.toml").write_text(SETTINGS)
    builds.tag()
    builds.build("dist", EXAMPLE)
    assert cli("package", "c").code == 0
    for command in ("verify --require-run", "release check --dry-run"):
        result = cli(*command.split())
        assert (result.code, "no output was compared" in result.err) == (1, True), result.err
    Path("litesmith.toml").write_text(f'{SETTINGS}release.evidence = "inspected"')
    assert cli("release", "check", "--dry-run").code == 0


def test_builds_for_different_models_do_not_share_a_package(cli, example):
    builds.copy(example, Path("dist"))
    folder = mobile.android(example, Path("dist"), "x86")
    stored = manifest.read(folder)
    fewer = {name: op for name, op in stored.ops.builtin.items() if name != "SOFTMAX"}
    ops = msgspec.structs.replace(stored.ops, builtin=fewer)
    manifest.write(folder, msgspec.structs.replace(stored, ops=ops))
    result = cli("package", "unity")
    assert (result.code, "differ in SOFTMAX" in result.err) == (1, True), result.err

    every_op = msgspec.structs.replace(stored.ops, tailored=False)
    manifest.write(folder, msgspec.structs.replace(stored, ops=every_op))
    assert f"is tailored for {example.name}." in cli("package", "unity").err


def test_a_release_that_would_hold_no_library_is_refused(cli, example):
    builds.copy(example, Path("dist"))
    Path("litesmith.toml").write_text(f'{SETTINGS}release.packages = ["android"]')
    builds.tag()
    assert "takes none of these builds" in cli("release", "check", "--dry-run").err


def test_a_package_is_audited_whatever_its_suffix(example):
    library = builds.library(example).read_bytes()
    cut = {targets.host().library: library[: len(library) // 2]}
    archive.write_zip(Path("a.nupkg"), cut)
    archive.write_tar_gz(Path("a.unitypackage"), cut)
    Path("a.plugin").write_bytes(*cut.values())
    Path("a.pom").write_text("<project/>")
    for name in ("a.nupkg", "a.unitypackage", "a.plugin"):
        (error,) = package.audit_errors([Path(name), Path("a.pom")], Settings())
        assert "unreadable-binary" in error


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
def test_every_package_is_made_when_nobody_reads_the_output(example):
    builds.copy(example, Path("dist"))
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "litesmith", "package", "c", "wheel"]
    subprocess.run(command, stdout=writer, check=True)
    os.close(writer)
    assert {path.suffix for path in Path("dist/packages").iterdir()} == {".gz", ".whl"}


def during_the_proof(monkeypatch, action):
    """Does something once, as the next proof ends."""
    real = prove.of_slice

    def interrupted(request):
        monkeypatch.setattr(prove, "of_slice", real)
        proofs = real(request)
        action()
        return proofs

    monkeypatch.setattr(prove, "of_slice", interrupted)


def test_a_file_that_is_saved_during_a_build_is_kept(cli, example, monkeypatch):
    notes = builds.copy(example, Path("dist")) / "notes.txt"
    during_the_proof(monkeypatch, notes.touch)
    result = cli("build", "--model", EXAMPLE)
    assert (result.code, "holds notes.txt" in result.err, notes.exists()) == (2, True, True)


def test_verify_does_not_write_over_a_newer_build(cli, example, monkeypatch):
    folder = builds.copy(example, Path("dist"))
    Path("newer.toml").write_text('version = "2.0.0"')
    flags = ["--config", "newer.toml"]
    during_the_proof(monkeypatch, lambda: builds.build("dist", EXAMPLE, flags=flags))
    assert "built again during the proof" in cli("verify").err
    assert manifest.read(folder).version == "2.0.0"


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_a_build_folder_may_be_a_link(example):
    real = builds.copy(example, Path("elsewhere")).resolve()
    Path("dist").mkdir()
    Path("dist", example.name).symlink_to(real)
    Path("litesmith.toml").write_text('version = "2.0.0"')
    assert builds.build("dist", EXAMPLE).is_symlink()
    assert manifest.read(real).version == "2.0.0"


def test_a_model_may_be_saved_again_during_its_build(example, monkeypatch):
    model, run = Path(shutil.copy(EXAMPLE, "model.tflite")), record.run
    monkeypatch.setattr(record, "run", lambda *given: model.write_bytes(b"") or run(*given))
    assert builds.outcomes(builds.build("dist", model)) == {"agrees"}


def test_an_empty_manifest_blocks_no_build_and_costs_no_file(cli, example):
    built = builds.copy(example, Path("dist"))
    (built / manifest.NAME).write_bytes(b"")
    (built / "lib/mine.so").write_bytes(b"")
    assert "lib/mine.so" in cli("build", "--model", EXAMPLE).err
    (built / "lib/mine.so").unlink()
    assert cli("build", "--model", EXAMPLE).code == 0


def test_a_build_says_which_ops_no_model_ran(cli, example):
    cli("inspect", EXAMPLE, "--write-ops", "ops.toml")
    said = cli("build", "--ops", "ops.toml").out
    assert "No model ran these, from an op file: CONV_2D, FULLY_CONNECTED, SOFTMAX." in said
    assert manifest.read(example).unrun_ops == ()


def test_a_lone_library_of_a_sound_build_passes_the_audit(cli, example):
    assert cli("audit", "--json", builds.library(example)).json()["findings"] == []


def test_in_github_actions_a_build_has_groups_and_a_summary(cli, example, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    lines = cli("build", "--model", EXAMPLE).err.splitlines()
    assert [line for line in lines if line.startswith("::")] == [
        line
        for step in ("Compiling", "Proving")
        for line in (f"::group::{step} {example.name}", "::endgroup::")
    ]
    assert "evidence: ran" in Path("summary.md").read_text()
