"""The cache is shared between builds, and survives being interrupted or used twice at once."""

import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import filelock
import psutil
import pytest

from litesmith.core import manifest, targets
from litesmith.platforms.formats.elf import Elf
from litesmith.stages import prove
from litesmith.system import eviction, resources
from litesmith.system.cache import OWN_FOLDER, Cache
from litesmith.toolchain import ninja
from tests.support import builds, graphs, sources

COMMAND = [sys.executable, "-m", "litesmith", "build", "--model", resources.EXAMPLE_MODEL]


@pytest.fixture(scope="module")
def copied_cache(shared_cache, example, tmp_path_factory):
    """What the example's build uses, where tests that run meanwhile neither see nor change it."""
    folder = tmp_path_factory.mktemp("copied")
    shared, own = shared_cache, Cache(folder / OWN_FOLDER)
    builds.copy(example, folder / "warm")  # Its proof is then not repeated.
    # One hold of the lock, so that nothing else is used or pruned between the build and the copy.
    with shared.locked():
        time.sleep(0.2)  # A file's time is coarse, and the last holder's must be earlier.
        began = time.time() - 0.1
        builds.build(folder / "warm", resources.EXAMPLE_MODEL)
        for entry in eviction.entries(shared):
            is_used = entry.last_used >= began
            if entry.area == "zig":
                shutil.copytree(shared.area("zig") / "global", own.area("zig") / "global")
            elif is_used and entry.area in ("sources", "generated", "objects"):
                for path in entry.paths:
                    copy = own.root / path.relative_to(shared.root)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    (shutil.copytree if path.is_dir() else shutil.copy2)(path, copy)
    return own


@pytest.fixture(autouse=True)
def own_cache(copied_cache, monkeypatch):
    monkeypatch.setenv("LITESMITH_CACHE", str(copied_cache.root.parent))
    return copied_cache


@pytest.fixture
def source_bundle(own_cache):
    """Sources that the cache loses come back from a bundle, and not from the network."""
    sources.store().write_bundle(Path("sources.tar.gz"))
    Path("litesmith.toml").write_text('sources = "sources.tar.gz"')


def forget(*stems):
    """Makes the next build compile these files again."""
    for stem in stems:
        for receipt in Cache.default().area("objects").glob(f"{targets.host().name}/{stem}-*.done"):
            receipt.unlink()


def start(out):
    return subprocess.Popen(
        [*COMMAND, "--out", out],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=(lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        if os.name == "posix"
        else None,
    )


def same_library(out, example):
    return (
        builds.library(Path(out, example.name)).read_bytes() == builds.library(example).read_bytes()
    )


def test_a_second_build_compiles_nothing(cli, example):
    result = cli("build", "--model", resources.EXAMPLE_MODEL)
    assert (result.code, "Compiling" in result.err) == (0, False)


@pytest.mark.parametrize("pattern", ["objects/*/kernel_util-*.o", "objects/*/link-*/*.so"])
def test_damage_that_keeps_a_files_size_is_noticed_and_mended(example, own_cache, pattern):
    if not (paths := [*own_cache.root.glob(pattern)]):
        pytest.skip("libraries have another suffix here")
    for path in paths:
        path.write_bytes(path.read_bytes().replace(b"kernel_util.cc", b"kernel_util.xx"))
    builds.build("dist", resources.EXAMPLE_MODEL)
    assert same_library("dist", example)


def test_a_build_that_has_to_wait_does_so_once_and_says_so(cli, own_cache, monkeypatch):
    taken, acquire = [], filelock.BaseFileLock.acquire

    def counting(lock, **options):
        if lock.lock_file == str(own_cache.root / "lock") and not lock.is_locked:
            taken.append(options)
            if len(taken) % 2 and options:  # Another build has it whenever this one first asks.
                raise filelock.Timeout(lock.lock_file)
        return acquire(lock, **options)

    monkeypatch.setattr(filelock.BaseFileLock, "acquire", counting)
    own_cache.area("running").joinpath("limit").unlink(missing_ok=True)  # So it tries to prune.
    result = cli("build", "--model", resources.EXAMPLE_MODEL)
    assert (result.code, taken.count({}), result.err.count("Waiting for another")) == (0, 1, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="only the Linux linker prints a map")
def test_almost_every_compiled_file_has_code_in_the_library(example, monkeypatch):
    steps, maps = set(), []
    run, by_object = ninja.Ninja.run, Elf.bytes_by_object
    monkeypatch.setattr(
        ninja.Ninja, "run", lambda s, wanted, **o: run(s, wanted, **o) or steps.update(wanted)
    )
    monkeypatch.setattr(Elf, "bytes_by_object", lambda *a: maps.append(by_object(*a)) or maps[0])
    builds.build("dist", resources.EXAMPLE_MODEL)
    tools = ("-O0", "runner.c")
    compiled = {
        s.output
        for s in steps
        if "-c" in s.arguments and not any(a.endswith(tools) for a in s.arguments)
    }
    assert len(compiled) > 200
    unused = {Path(name).stem.rpartition("-")[0] for name in compiled - maps[0].keys()}
    assert unused <= {
        *("no_demangler", "params"),  # Always linked, or with no bytes in the file.
        *("fully_connected_reference", "gemm_avx", "lut32norm-config", "task_internal"),  # Dead.
        *("gemv", "hybrid", "x8-packq-scalar-f32qp8-u1"),  # Dead too.
        "lstm_eval",  # A wrong guess at where a symbol is.
    }


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to handle")
def test_sigterm_stops_the_compiler_and_leaves_nothing_behind(example):
    forget("subgraph")
    with start("dist") as child:
        while not (compilers := psutil.Process(child.pid).children(recursive=True))[1:]:
            assert child.poll() is None
            time.sleep(0.05)
        child.terminate()
        assert "Traceback" not in child.stderr.read()
    assert (child.returncode, [*Path().glob("dist/*")]) == (-signal.SIGTERM, [])
    assert not [each for each in compilers if each.is_running() and each.status() != "zombie"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signals for process groups")
@pytest.mark.parametrize(
    ("name", "code"), [("SIGINT", 130), pytest.param("SIGKILL", -9, marks=pytest.mark.slow)]
)
def test_an_interrupted_build_continues_to_the_same_bytes(example, name, code):
    forget("graph_info", "arena_planner", "simple_memory_arena", "kernel_util")
    with start("dist") as child:
        assert any(line.startswith("Compiling") for line in child.stderr)
        os.killpg(child.pid, getattr(signal, name))
        assert "Traceback" not in child.stderr.read()
    assert child.returncode == code
    assert not Path("dist", example.name).exists()
    builds.build("dist", resources.EXAMPLE_MODEL)
    assert same_library("dist", example)
    assert [path.name for path in Path("dist").iterdir()] == [example.name]


def test_two_builds_at_once_both_succeed(example):
    forget("graph_info", "arena_planner")
    children = [start(out) for out in ("one", "two")]
    for child in children:
        assert "error" not in child.communicate()[1]
    assert same_library("one", example)
    assert same_library("two", example)


@pytest.mark.slow
def test_a_build_in_another_folder_from_nothing_gives_the_same_bytes(cli, example, monkeypatch):
    cli("sources", "--write-bundle", "sources.tar.gz")
    monkeypatch.setenv("LITESMITH_CACHE", str(Path("another's cache é $HOME").resolve()))
    builds.build("dist", resources.EXAMPLE_MODEL, flags=["--sources", "sources.tar.gz"])
    shutil.rmtree(Cache.default().root)
    assert same_library("dist", example)


def shipped(built):
    return manifest.read(built).files


# One of each kind of file that the cache holds.
KINDS = (
    "sources/pristine-*/LICENSE",
    "sources/pristine-*/.receipt.json",
    "sources/xnnpack-*/LICENSE",
    "sources/tensorflow-*/tensorflow/lite/c/*.h",
    "sources/*.sums",
    "sources/*.headers",
    "generated/*.json",
    "generated/*/inputs",
    "generated/*/**/weight_cache_schema_generated.h",
    "generated/*/selected_ops.inc",
    "objects/*/qs8*.o",
    "objects/*/qs8*.o.done",
    "objects/*/qs8*.json",
    "objects/*/link-*/*.so",
    "objects/*/link-*/*.so.done",
    "objects/*/link-*/runner",
)


@pytest.mark.slow
def test_damage_to_any_one_file_is_noticed_and_mended(example, own_cache, source_bundle):
    chance = random.Random(25)
    for pattern in (*KINDS, *["[gos]*/**/*.*"] * 10):
        path = chance.choice(sorted(filter(Path.is_file, own_cache.root.glob(pattern))))
        content = path.read_bytes()
        path.unlink()
        half = content[: len(content) // 2]
        if (damaged := chance.choice([None, b"", half, half.ljust(len(content))])) is not None:
            path.write_bytes(damaged)
        assert shipped(builds.build("dist", resources.EXAMPLE_MODEL)) == shipped(example), path


def twenty_models():
    """Each has a pair of ops of its own, and so needs a library of its own."""
    ops = ("ABS", "CEIL", "COS", "FLOOR", "NEG", "SIN", "SQUARE")
    for first, second in list(itertools.combinations(ops, 2))[:20]:
        graph = graphs.Graph()
        between = graph.op(first, [graph.input()], graph.tensor())
        graph.op(second, [between], graph.output())
        yield graph.save(Path(f"{first}-{second}.tflite"))


@pytest.mark.slow
def test_many_builds_stay_under_the_limit_and_pruning_meanwhile_breaks_none(
    cli, own_cache, source_bundle, monkeypatch
):
    def sizes_in_cache():
        return {entry.paths[0]: entry.size for entry in eviction.entries(own_cache)}

    models = list(twenty_models())
    builds.build("dist", models[0])  # The first to compile makes large headers.
    ever_held = sizes_in_cache()
    limit = sum(ever_held.values())
    monkeypatch.setenv(eviction.LIMIT_VARIABLE, str(limit))
    libraries = set()
    for model in models:
        libraries.add(builds.library(builds.build("dist", model)).read_bytes())
        held = sizes_in_cache()
        assert sum(held.values()) <= limit
        ever_held |= held
    assert len(libraries) == 20
    assert sum(ever_held.values()) > limit

    check = prove.check

    def clearing_first(*arguments, **options):
        subprocess.run([*COMMAND[:3], "cache", "--clear"], check=True, capture_output=True)
        return check(*arguments, **options)

    monkeypatch.setattr(prove, "check", clearing_first)
    assert cli("build", "--model", models[-1]).code == 0
    assert "Compiling" not in cli("build", "--model", models[-1]).err
