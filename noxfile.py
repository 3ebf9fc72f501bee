"""Thin sessions over the command line. They pass on what follows `--`."""

import argparse
import json
import os
import platform
import shutil
from pathlib import Path
from typing import Any

import nox

nox.needs_version = ">=2025.2.9"
nox.options.sessions = ["lint", "typecheck", "tests"]
nox.options.reuse_venv = "yes"
nox.options.default_venv_backend = "uv|virtualenv"

ROOT = Path(__file__).resolve().parent
PROJECT = nox.project.load_toml("pyproject.toml")
# A file's tests share its builds, so they stay together. `-- -n 0` runs one test at a time.
IN_PARALLEL = ("--numprocesses=2", "--dist=loadfile")


def install(session: nox.Session, *groups: str, project: str = ".") -> None:
    session.install("-e", project, *nox.project.dependency_groups(PROJECT, *groups))


def litesmith(session: nox.Session, *arguments: str) -> None:
    install(session)
    session.chdir(session.invoked_from)  # Users' paths and settings are relative to where they are.
    session.run("litesmith", *arguments, *session.posargs)


def packages_folder(session: nox.Session) -> Path:
    """The packages folder, by the settings and by any --config or --out."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--config")
    parser.add_argument("--out")
    given = vars(parser.parse_known_args(session.posargs)[0])
    flags = (f"--{name}={value}" for name, value in given.items() if value)
    return Path(plan(session, "--full", *flags)["out"], "packages").resolve()


def plan(session: nox.Session, *flags: str) -> Any:
    printed = session.run("litesmith", "plan", "--json", *flags, silent=True, stderr=None)
    return json.loads(printed or "")


def build(session: nox.Session, *default_targets: str, flags: tuple[str, ...] = ()) -> None:
    chosen = any(word.partition("=")[0] == "--target" for word in session.posargs)
    targets = (f"--target={name}" for name in default_targets if not chosen)
    litesmith(session, "build", *targets, *flags)


@nox.session(name="build-linux")
def build_linux(session: nox.Session) -> None:
    """Build and prove the runtime for Linux, by default for this machine's CPU."""
    cpu = platform.machine().lower()
    aliases = {"amd64": "x86_64", "arm64": "aarch64", "armv7l": "armv7", "armv8l": "armv7"}
    build(session, f"linux-{aliases.get(cpu, cpu)}")


@nox.session(name="build-windows")
def build_windows(session: nox.Session) -> None:
    """Build and prove the runtime for Windows, by default for x86-64."""
    build(session, "windows-x86_64")


@nox.session(name="build-macos")
def build_macos(session: nox.Session) -> None:
    """Build and prove the runtime for macOS, by default as a universal library."""
    build(session, "macos-universal2")


@nox.session(name="build-android")
def build_android(session: nox.Session) -> None:
    """Build the runtime for Android, by default for all four ABIs."""
    build(session, *(f"android-{abi}" for abi in ("arm64-v8a", "armeabi-v7a", "x86", "x86_64")))


@nox.session(name="build-ios")
def build_ios(session: nox.Session) -> None:
    """Build the runtime for iOS, by default for the device and both simulators."""
    build(session, "ios-arm64", "ios-simulator-arm64", "ios-simulator-x86_64")


@nox.session(name="build-web")
def build_web(session: nox.Session) -> None:
    """Build and prove the runtime for WebAssembly, and pack it for npm."""
    build(session, "wasm32", flags=("--package=web",))


@nox.session(name="example-web")
def example_web(session: nox.Session) -> None:
    """Build the page in examples/web, and serve it on this machine: `-- [PORT]`."""
    install(session)
    session.run("python", "examples/web/serve.py", *session.posargs)


@nox.session(name="build-armnn")
def build_armnn(session: nox.Session) -> None:
    """Build and prove the runtime with Arm NN and its delegate, by default for linux-aarch64."""
    build(session, "linux-aarch64", flags=("--delegate=armnn",))


@nox.session(name="package-unity")
def package_unity(session: nox.Session) -> None:
    """Pack the builds as a Unity package."""
    litesmith(session, "package", "unity")


@nox.session(name="package-android")
def package_android(session: nox.Session) -> None:
    """Pack the Android builds as AARs."""
    litesmith(session, "package", "android")


@nox.session(name="package-apple")
def package_apple(session: nox.Session) -> None:
    """Pack the iOS and macOS builds as XCFrameworks."""
    litesmith(session, "package", "apple")


@nox.session
def wheels(session: nox.Session) -> None:
    """Pack a wheel for each build, and the tool's own sdist and wheel."""
    litesmith(session, "package", "wheel")
    package_tool(session)


@nox.session(name="package-tool")
def package_tool(session: nox.Session) -> None:
    """Pack the tool's own sdist and wheel."""
    install(session)
    session.install("build")
    session.chdir(session.invoked_from)
    session.run("python", "-m", "build", "--outdir", packages_folder(session), ROOT)


@nox.session(name="wheels-tested")
def wheels_tested(session: nox.Session) -> None:
    """Build and test wheels with cibuildwheel. Its CIBW_* variables choose which."""
    session.install("cibuildwheel>=4.4,<5")
    project = Path(session.create_tmp(), "project").resolve()
    shutil.rmtree(project, ignore_errors=True)
    litesmith(session, "package", "wheel", "--project", str(project))
    packages = packages_folder(session)
    with session.chdir(project):
        session.run("cibuildwheel", "--output-dir", packages)
    session.run("litesmith", "audit", packages)


@nox.session
def audit(session: nox.Session) -> None:
    """Look for faults in libraries and packages, by default in the output folder."""
    litesmith(session, "audit")


@nox.session
def bench(session: nox.Session) -> None:
    """Time a build against ai-edge-litert, by default on the settings' models or the example."""
    litesmith(session, "bench")


def build_full(session: nox.Session) -> Path:
    """Builds the full runtime for this machine, and returns its folder."""
    out = Path(session.create_tmp(), "dist")
    session.run("litesmith", "build", "--full", "--out", out)
    (built,) = out.iterdir()
    return built


@nox.session(name="bench-zoo")
def bench_zoo(session: nox.Session) -> None:
    """Time today's kinds of network beside LiteRT, OpenVINO and MNN, on x86-64 Linux."""
    install(session, "zoo")
    zoo, library = session.cache_dir / "zoo", build_full(session) / "lib/libtensorflowlite_c.so"
    session.run("python", "-m", "tests.benchmarks.networks", zoo)
    models = sorted(zoo.glob("*.tflite"))
    session.run("python", "-m", "tests.benchmarks.zoo", library, *models, *session.posargs)


@nox.session(name="bench-ops")
def bench_ops(session: nox.Session) -> None:
    """Time each op and type beside LiteRT, on Linux: `-- [PATTERN]`."""
    install(session)
    library = build_full(session) / "lib/libtensorflowlite_c.so"
    session.run("python", "-m", "tests.benchmarks.ops", library, *session.posargs)


@nox.session(name="bench-web")
def bench_web(session: nox.Session) -> None:
    """Time a runtime for some models beside LiteRT.js, in Chromium: `-- MODEL...`."""
    install(session)
    models = [Path(session.invoked_from, name) for name in session.posargs]
    out = Path(session.create_tmp(), "dist")
    flags = (f"--model={model}" for model in models)
    session.run("litesmith", "build", "--package=web", "--out", out, *flags)
    session.run("python", "-m", "tests.support.web", *out.glob("packages/*.tgz"), *models)


@nox.session(name="bench-scaling")
def bench_scaling(session: nox.Session) -> None:
    """Measure how the tool's own time and memory grow with its input."""
    install(session, "tests")
    session.run("python", "-m", "tests.scaling")


@nox.session
def device(session: nox.Session) -> None:
    """Prove and time a build on a phone or a board, over adb or ssh."""
    litesmith(session, "device")


@nox.session
def release(session: nox.Session) -> None:
    """Publish what has been built and packed. It never builds."""
    install(session, project=".[attest]")
    litesmith(session, "release", "publish")


@nox.session(name="litesmith")
def any_command(session: nox.Session) -> None:
    """Run any command of the tool."""
    litesmith(session)


@nox.session(name="ci-matrix")
def ci_matrix(session: nox.Session) -> None:
    """Give GitHub Actions the release's builds, as the step's outputs `builds` and `optional`."""
    install(session)
    planned = plan(session, "--release")
    if "wheel" not in planned["packages"]:  # A release refuses a file that it did not plan.
        for item in planned["builds"]:
            item["cibw_archs"] = ""
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        for name in ("builds", "optional"):
            outputs.write(f"{name}={json.dumps(planned[name])}\n")


def c_files() -> list[Path]:
    paths = (*Path("bindings").rglob("*"), *Path("tests").rglob("*"))
    ours = (path for path in paths if "node_modules" not in path.parts)
    return sorted(path for path in ours if path.suffix in (".c", ".cc", ".h"))


def run_web_tool(session: nox.Session, *command: str) -> None:
    """Runs one of the tools that tests/web/package.json pins."""
    if not shutil.which("npm") and not os.environ.get("CI"):
        session.warn("npm is not installed, so the JavaScript is not checked.")
        return
    npm = ("npm", "--prefix", "tests/web")
    session.run(*npm, "install", "--no-package-lock", "--no-audit", "--no-fund", external=True)
    session.run(*npm, "exec", "--no", "--", *command, external=True)


@nox.session
def lint(session: nox.Session) -> None:
    """Check style and the layering of imports."""
    install(session, "lint")
    session.run("ruff", "check", *session.posargs)
    session.run("ruff", "format", "--check")
    session.run("clang-format", "--dry-run", "--Werror", *c_files())
    session.run("lint-imports", "--no-cache")
    run_web_tool(session, "biome", "ci")


@nox.session
def typecheck(session: nox.Session) -> None:
    """Check the source with strict mypy, and the JavaScript with TypeScript."""
    install(session, "typecheck")
    session.run("mypy", *session.posargs)
    run_web_tool(session, "tsc", "--project", "tests/web")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests, which include real builds of the runtime."""
    install(session, "tests")
    session.run("pytest", *IN_PARALLEL, *session.posargs)


@nox.session(name="test-models")
def test_models(session: nox.Session) -> None:
    """Download the public test models to a folder, for LITESMITH_TEST_MODELS to name."""
    session.install("pillow", "pip", "requests")
    session.run("python", "-m", "tests.support.public_models", *session.posargs)


@nox.session
def rehearse(session: nox.Session) -> None:
    """Push a tag, and run the release workflows under act, against Gitea and devpi."""
    install(session, "tests")
    files = ("tests/e2e/test_release.py", "tests/e2e/test_rehearsal.py")
    session.run("pytest", "-m", "not slow", *files, *session.posargs)


@nox.session(name="tests-slow")
def tests_slow(session: nox.Session) -> None:
    """Run the tests that build the full runtime, or many tailored ones."""
    install(session, "tests")
    session.run("pytest", "-m", "slow", *IN_PARALLEL, *session.posargs)


@nox.session(name="tests-each-op")
def tests_each_op(session: nox.Session) -> None:
    """Tailor a runtime to each op and type alone, and compare it with the full one."""
    install(session, "tests")
    session.run("pytest", "-m", "each_op", "--numprocesses=2", *session.posargs)


@nox.session
def sanitize(session: nox.Session) -> None:
    """Run the conformance suite and the kernel tests under ASan and UBSan, on x86-64 Linux."""
    install(session, "tests")
    session.run("pytest", "-m", "sanitize", *session.posargs)


@nox.session
def fuzz(session: nox.Session) -> None:
    """Hold the full runtime to arithmetic on random graphs: `-- COUNT [FIRST_SEED]`."""
    install(session, "tests")
    counts = session.posargs or ["200000"]
    session.run("python", "-m", "tests.fuzzing", build_full(session), *counts)


@nox.session(name="tests-armnn")
def tests_armnn(session: nox.Session) -> None:
    """Run the tests that build Arm NN and Arm Compute Library."""
    install(session, "tests")
    session.run("pytest", "-m", "armnn", *session.posargs)


@nox.session(name="tests-ndk")
def tests_ndk(session: nox.Session) -> None:
    """Download the NDK, accepting its licence, and compare its builds' outputs with zig's."""
    install(session, "tests")
    session.run("pytest", "-m", "ndk", *session.posargs)


@nox.session(name="tests-flex", python="3.11")
def tests_flex(session: nox.Session) -> None:
    """Check `flex-ops` against the TensorFlow whose kernel classes are known."""
    session.install("-e", ".", "tensorflow-cpu==2.14.1", "hypothesis", "pytest")
    session.run("pytest", "tests/integration/test_public_models.py", "-k", "flex")


@nox.session
def catalog(session: nox.Session) -> None:
    """Write toolchains/catalog.json again, after a pin has moved."""
    install(session)
    session.run("python", "-m", "litesmith.sources.registrations")
