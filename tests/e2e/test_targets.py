"""Every target, built from this machine and proved as far as it can be here."""

import re
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from litesmith import toolchain
from litesmith.core import manifest, targets
from litesmith.platforms import facts
from litesmith.platforms.drivers import zig
from litesmith.run import launch
from litesmith.system import resources
from litesmith.verify import cases, prove, runner
from tests.support import armv6, builds, graphs, wheels

EMULATED = "linux-aarch64"
NOT_RUNNABLE = ("windows-arm64", "macos-x86_64", "macos-arm64", "macos-universal2")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        (sys.platform, targets.host_arch()) != ("linux", "x86_64"),
        reason="what can be emulated is known only for x86-64 Linux",
    ),
]


def small_build(name, need):
    if name not in NOT_RUNNABLE:
        need(targets.named(name).slices[0].qemu or "wine")
    models = resources.EXAMPLE_MODEL, graphs.dense().save(Path("float.tflite"))
    return builds.build("dist", *models, target=name)


def assert_the_renamed_library_runs(built):
    """A program is linked against the C archive alone, as a user's would be."""
    target = targets.named(built.name).slices[0]
    shutil.unpack_archive(next(Path("dist/packages").glob(f"*-{built.name}.*")), "unpacked")
    root = next(Path("unpacked").iterdir()).resolve()
    program = root / "lib" / target.program("runner")
    linked = [*root.glob("lib/acme*.lib"), *root.glob("lib/libacme*")][0]
    source = resources.BINDINGS / "c/proof/runner.c"
    command = [toolchain.find().zig, "cc", *zig.target_options(target), "-Os", "-w", source, linked]
    command += ["-I", root / "include", "-o", program]
    if target.system == "linux":
        command += ["-dynamic", "-Wl,-rpath,$ORIGIN"]
    subprocess.run(command, check=True)
    own = runner.Runner(program, launch.find(target).available[-1], built / "proof")
    case = cases.read(built / "proof")[0]
    assert prove.run_case(case, own, builds.request(built)).outcome == "agrees"


def assert_its_symbols_and_sizes_fit(built, need):
    stored, library = manifest.read(built), builds.library(built)
    symbols = built / stored.symbols[-1]
    if library.suffix == ".dll":
        described = [need("llvm-readobj"), "--coff-debug-directory", library]
        described = subprocess.check_output(described, text=True)
        listing = [need("llvm-pdbutil"), "dump", "-summary", "-publics", symbols]
        listing = subprocess.check_output(listing, text=True)
        guid = uuid.UUID(re.search(r"GUID: \{(.*)\}", listing)[1])
        assert guid.bytes_le.hex(" ").upper() in described or str(guid).upper() in described
        assert stored.build_ids[library.name] == (f"{guid.hex.upper()}1",)
    else:
        listing = subprocess.check_output([need("llvm-nm"), "--arch=all", symbols], text=True)
        tool = (
            ["llvm-dwarfdump", "--uuid"] if library.suffix == ".dylib" else ["llvm-readelf", "-n"]
        )
        for path in (library, symbols):
            said = subprocess.check_output([need(tool[0]), tool[1], path], text=True)
            assert all(each in said for each in stored.build_ids[library.name])
    assert "ArenaPlanner" in listing
    assert b"12ArenaPlanner" not in library.read_bytes()
    for parts in stored.sizes.values():
        assert min(parts.values()) > 0
        assert parts["op CONV_2D"] > 3000
        assert sum(parts.values()) < 1_400_000
        assert parts["interpreter"] > parts["C++ library"] / 2


def test_armv6_runs_on_the_pi_zeros_cpu(need, tmp_path):
    need("qemu-arm")
    built = small_build("linux-armv6", need)
    assert facts.read(builds.library(built).read_bytes())[0].arch == "armv6"
    launcher = armv6.launcher(built, tmp_path / "system")
    assert {run.outcome for run in builds.run(built, built / "proof", launcher)} == {"agrees"}


@pytest.mark.parametrize("name", wheels.PLATFORMS)
def test_an_int8_and_float_build(cli, need, name):
    built = small_build(name, need)
    stored = manifest.read(built)
    if name in NOT_RUNNABLE:
        assert (stored.evidence, builds.outcomes(built)) == ("inspected", {"not run"})
        assert cli("verify", "--require-run").code == 1
    else:
        native = name.endswith("linux-x86_64")
        assert (stored.evidence, builds.outcomes(built)) == (
            "ran" if native else "emulated",
            {"agrees"},
        )
        assert len(stored.proofs) == (len(targets.named(name).slices[0].cpus) or 1)
        assert all(run.delegated for proof in stored.proofs for run in proof.runs)
    for binary in facts.read(builds.library(built).read_bytes()):
        assert "memcpy" in binary.imports
        assert binary.signature == ("valid" if name.startswith("macos") else "")
    assert_its_symbols_and_sizes_fit(built, need)
    Path("litesmith.toml").write_text('package.c.library = "acme_inference_runtime"')
    assert cli("package", "c", "wheel").code == 0
    if name not in NOT_RUNNABLE:
        assert_the_renamed_library_runs(built)
    wheels.assert_publishable(next(Path("dist/packages").glob("*.whl")), name)
    assert cli("audit", "--json", "dist").json()["findings"] == []


def test_what_cannot_run_here_says_how_and_can_be_proved_later(cli, need, monkeypatch):
    with monkeypatch.context() as patch:
        which = launch.shutil.which
        need("qemu-aarch64")
        patch.setattr(launch.shutil, "which", lambda name: None if "qemu" in name else which(name))
        result = cli("build", "--model", resources.EXAMPLE_MODEL, "--target", EMULATED)
        assert "inspected only. To prove it, install qemu-user" in result.out
        assert builds.outcomes(Path("dist", EMULATED)) == {"not run"}
        assert (
            cli(
                "build", "--model", resources.EXAMPLE_MODEL, "--target", EMULATED, "--require-run"
            ).code
            == 1
        )
    assert cli("verify", "--require-run").code == 0
    stored = manifest.read(Path("dist", EMULATED))
    assert (stored.evidence, [proof.cpu for proof in stored.proofs]) == (
        "emulated",
        ["qemu cortex-a53", "qemu max"],
    )


@pytest.mark.parametrize("name", ["linux-aarch64", "windows-x86_64"])
def test_the_full_runtime_runs_every_model(need, recorded, name):
    need(targets.named(name).slices[0].qemu or "wine")
    built = builds.build("dist", target=name)
    assert builds.outcomes(built) == {"agrees"}
    assert manifest.read(built).has_passed_conformance()
    newest = launch.find(targets.named(name).slices[0]).available[-1]
    assert [run for run in builds.run(built, recorded, newest) if run.outcome != "agrees"] == []
