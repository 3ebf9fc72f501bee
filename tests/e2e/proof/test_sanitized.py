"""The conformance suite, with ASan in all of the full runtime and UBSan in our own files."""

import dataclasses
from contextlib import ExitStack
from pathlib import Path

import msgspec
import pytest

from litesmith.binaries import elf
from litesmith.compile.objects import recipe
from litesmith.core import targets
from litesmith.core.plan import Features
from litesmith.core.settings import Settings
from litesmith.stages import plan, sources
from litesmith.stages.compile import prepare
from litesmith.verify import cases, conformance, runner
from tests.support import builds, faults, sanitizers

pytestmark = pytest.mark.sanitize


class SanitizedFeatures(Features):
    """Features with a trait that the tools which run during a build do not get."""

    def traits(self):
        return ("sanitized",)


@pytest.fixture(autouse=True)
def sanitizing_recipe(need, monkeypatch, pytestconfig):
    usual = recipe.load()
    gcc, folder = need("gcc"), pytestconfig.cache.mkdir("sanitizers")
    headers = sanitizers.headers(gcc, folder)
    linked = (*sanitizers.runtimes(gcc), sanitizers.missing_function(folder))
    changed = msgspec.structs.replace(
        usual,
        flags={**usual.flags, "sanitized": (*sanitizers.ADDRESS, headers)},
        warnings={**usual.warnings, "sanitized": sanitizers.UNDEFINED},
        link_flags={**usual.link_flags, "sanitized": linked},
    )
    monkeypatch.setattr(recipe, "load", lambda: changed)
    # The library keeps its symbols, so that a report names functions.
    monkeypatch.setattr(elf, "stripped", lambda image: image)


def run_suite(full):
    """Compiles the sanitized runtime, and runs the suite that `full` has recorded on it."""
    host = targets.host()
    settings = Settings(targets=(host.name,))
    store = sources.store_for(settings)
    planned = plan.make(settings, store)
    features = SanitizedFeatures(kernels=planned.builds[0].features.kernels)
    build = dataclasses.replace(planned.builds[0], features=features)
    with store.cache.in_use(), ExitStack() as lock:
        compiled = prepare(planned, store, lock).compile(build, host)

    built = builds.copy(full, Path("dist").resolve())
    builds.replace_file(built, f"lib/{host.library}", compiled.libraries[host.library].image)
    builds.replace_file(built, f"proof/{runner.file_name(host)}", compiled.runners[host.library])
    suite = cases.suite(built / "proof")
    with builds.program(built, built / "proof") as program:
        result = program.execute(suite)
        return conformance.check(suite, program, result, planned.catalog), result.stderr


def test_the_suite_passes(full):
    check, printed = run_suite(full)
    assert check.passed, f"{check.detail}\n{printed}"


def test_asan_finds_an_overflow_in_upstreams_code(full, monkeypatch):
    right = "malloc(alloc_size)"
    faults.seed(monkeypatch, "core/c/common.cc", right, "malloc(alloc_size - 1)")
    check, printed = run_suite(full)
    assert not check.passed
    assert "AddressSanitizer: heap-buffer-overflow" in printed


def test_ubsan_finds_an_overflow_in_our_code(full, monkeypatch):
    right = "push_back(inputs.size)"
    faults.seed(monkeypatch, "xnnpack_shapes.cc", right, "push_back(inputs.size + INT32_MAX)")
    check, printed = run_suite(full)
    assert not check.passed
    assert "signed integer overflow" in printed
