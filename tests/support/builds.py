"""Makes real builds, and runs further models on them."""

import dataclasses
import shutil
from contextlib import contextmanager
from pathlib import Path

import lief
import msgspec

from litesmith.cli import main
from litesmith.core import catalog, manifest, targets
from litesmith.models import locate
from litesmith.platforms import facts
from litesmith.run import launch
from litesmith.system import files
from litesmith.verify import cases, prove, runner, tensor_file
from litesmith.verify.recording.recorder import Recorder
from tests.support.origins import commit_all, git


def build(out, *models, flags=(), target=None):
    """Returns the target's folder."""
    name = target or targets.host().name
    arguments = ["build", "--out", out, "--target", name, *flags]
    arguments += [word for model in models for word in ("--model", model)]
    assert main([str(argument) for argument in arguments]) == 0
    return Path(out, name)


def record(folder, *models, xnnpack=True):
    """Seeded inputs and the reference's outputs. Returns the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    recorded = []
    for number, model in enumerate(locate.load(models, catalog.pinned()), 1):
        blank = cases.Case(Path(model.path).name, number, len([*model.nodes()]))
        recorded.append(Recorder(folder, model, blank, xnnpack).record())
    cases.write(folder, recorded)
    return folder


def request(built):
    """What the proof of a build's first slice is given."""
    stored = manifest.read(built)
    target = targets.named(stored.target).slices[0]
    return prove.ProofRequest(built, stored, target, launch.find(target), catalog.pinned())


@contextmanager
def program(built, recorded, launcher=None):
    """A build's runner, set up for recorded cases that it need not have been made for."""
    own = request(built)
    launcher = launcher or own.launchers.available[0]
    with runner.of_build(built, own.target, launcher, [own.target.library]) as running:
        yield dataclasses.replace(running, cases_folder=recorded)


def run(built, recorded, launcher=None, *, resize=False):
    """Runs and judges recorded cases on a build."""
    own = request(built)
    with program(built, recorded, launcher) as running:
        return [
            prove.run_case(case, running, own, thoroughly=resize) for case in cases.read(recorded)
        ]


def first_case(built):
    """The first input and expected output of its first model."""
    paths = (built / "proof" / f"1.{kind}" for kind in ("inputs", "expected"))
    return [next(iter(tensor_file.read(path)[0].tensors.values())) for path in paths]


def copy(built, out):
    return Path(shutil.copytree(built, out / built.name))


def replace_runner(built, script):
    """Returns the real one."""
    (program,) = built.glob("proof/runner-*")
    real = program.read_bytes()
    program.write_text(f"#!/bin/sh\n{script}\n")
    return real


def replace_file(built, name, content):
    """As if it had been built like that."""
    (built / name).write_bytes(content)
    stored = manifest.read(built)
    listed = tuple(manifest.describe(built, file.path) for file in stored.files)
    manifest.write(built, msgspec.structs.replace(stored, files=listed))


def library(built):
    return built / "lib" / targets.named(built.name).library


def outcomes(built):
    return {run.outcome for proof in manifest.read(built).proofs for run in proof.runs}


def exports(built):
    return {function.name.lstrip("_") for function in lief.parse(library(built)).exported_functions}


def fabricate(like, out, target, libraries, **changes):
    """A build for a target that cannot be compiled here: `like`, with these libraries instead."""
    folder = Path(shutil.copytree(like / "include", Path(out, target, "include"))).parent
    shutil.copy(like / manifest.NOTICES, folder)
    item = targets.named(target).slices[0]
    described = {}
    for name, image in libraries.items():
        files.put(folder / "lib" / name, image)
        exports = tuple(sorted(facts.read(image)[0].exports))
        described[name] = manifest.Companion(exports, item.minimum_os)
    core = described.pop(item.library)
    own = {
        "target": target,
        "evidence": "inspected",
        "proofs": (),
        "symbols": (),
        "files": tuple(manifest.describe(folder, name) for name in files.walk(folder)),
        "toolchain": {"zig": "0", "ndk": "27.2"},
        "exports": core.exports,
        "minimum_os": core.minimum_os,
        "companions": described,
    }
    manifest.write(folder, msgspec.structs.replace(manifest.read(like), **own | changes))
    return folder


def tag():
    """Makes the current folder a repository that is ready to release version 0.0.0."""
    Path("CHANGELOG.md").write_text("## 0.0.0\n\nReads digits.\n")
    Path(".gitignore").write_text("dist/\n")
    commit_all(Path.cwd())
    git(Path.cwd(), "tag", "v0.0.0")
