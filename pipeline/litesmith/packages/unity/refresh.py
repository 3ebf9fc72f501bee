"""Updates the `Plugins` folder of an existing package in place."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from litesmith.audit import contents, policy
from litesmith.audit.rules import some
from litesmith.core.manifest import Builds
from litesmith.core.plan import Plan
from litesmith.core.settings import Section
from litesmith.packages.android import aar
from litesmith.packages.unity import imports, metas, rules
from litesmith.packages.unity.plugins import Plugin, eligible, lay_out
from litesmith.sources.store import SourceStore
from litesmith.system import files, resources
from litesmith.system.errors import InputError

_XNNPACK_SCRIPT = "XNNPackDelegate.cs"
_NATIVE = (".aar", ".bundle", ".dll", ".dylib", ".framework", ".so")


class RefreshSettings(Section, frozen=True):
    """The top-level setting that names a `Plugins` folder to update."""

    PATHS = ("unity-plugins",)

    unity_plugins: str | None = None


def check(root: Path, plan: Plan) -> None:
    """Checks that the folder can be updated, which would otherwise fail only after every build."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder.", "Name the package's Plugins folder.")
    ours = resources.BINDINGS / "unity" / "Runtime" / "Delegates" / _XNNPACK_SCRIPT
    for script in root.absolute().parent.rglob(_XNNPACK_SCRIPT) if plan.settings.xnnpack else ():
        if _option_types(script) != _option_types(ours):
            raise InputError(
                f"{script} lays out XNNPACK's options for another TensorFlow, and would crash.",
                'Replace the whole package: set package.unity.name = "com.github.asus4.tflite", '
                "and run `litesmith package unity`. docs/unity.md has the steps.",
            )
    aar.check_jdk(build.target for build in plan.builds)


def update(root: Path, builds: Builds, sources: SourceStore) -> tuple[list[Path], list[str]]:
    """Writes the builds' plug-ins. Returns their paths, and what the user must still see to."""
    taken = eligible(builds)
    plugins = lay_out(taken, sources)
    warnings = [*_not_imported(root, plugins)]
    written = {name: data for plugin in plugins for name, data in plugin.members.items()}
    folders = {str(parent) for p in plugins for parent in PurePosixPath(p.path).parents[:-1]}
    wanted = {f"{name}.meta": metas.for_folder(f"Plugins/{name}") for name in folders}
    wanted |= {f"{plugin.path}.meta": metas.for_plugin(plugin) for plugin in plugins}
    written |= {name: meta for name, meta in wanted.items() if not (root / name).exists()}
    with ExitStack() as renames:  # None is renamed until all have been written.
        for name, data in written.items():
            renames.enter_context(files.replacing(root / name)).write_bytes(data)
    warnings += [*_left_behind(root, plugins), *_embedding(root, plugins), *_unmet(root)]
    warnings += (f"Unity takes no {b.target} plug-in." for f, b in builds.items() if f not in taken)
    return [root / plugin.path for plugin in plugins], warnings


def _option_types(script: Path) -> list[bool]:
    """For each field of the script's `Options`, whether it is a single byte."""
    code = re.sub(rb"//.*", b"", script.read_bytes())
    body = re.search(rb"\bstruct Options\s*\{([^{}]*)", code)
    return [kind == b"bool" for kind in re.findall(rb"(\w+) \w+;", body[1] if body else b"")]


def _not_imported(root: Path, plugins: Sequence[Plugin]) -> Iterator[str]:
    """Finds what a package of ours cannot call, because it was packed without such a plug-in.

    It refuses a plug-in that could not be used at all.
    """
    script = root.absolute().parent / imports.SCRIPT
    if not script.is_file():
        return
    remedy = "Build every target, and make the package again with `litesmith package unity`."
    for system, names in imports.stubbed(script.read_text("utf-8", "replace"), plugins).items():
        if "TfLiteVersion" in names:
            raise InputError(f"{script} was made without a plug-in for {system}.", remedy)
        yield f"On {system}, {script} does not import {some(names)}. {remedy}"


def _unmet(root: Path) -> Iterator[str]:
    """Finds the scripts and the `.meta` files that no longer fit the package's plug-ins."""
    package = root.absolute().parent
    if (package / "package.json").is_file():
        faults = rules.plugin_faults(package.as_posix(), contents.load([package]), policy.load())
        yield from (f"{path}: {cause}" for _, path, cause in faults)


def _left_behind(root: Path, plugins: Sequence[Plugin]) -> Iterator[str]:
    ours = {root / plugin.path for plugin in plugins}
    for system in sorted({plugin.path.partition("/")[0] for plugin in plugins}):
        for path in sorted((root / system).rglob("*")):
            if path.suffix in _NATIVE and ours.isdisjoint([path, *path.parents]):
                yield f"{path} was not rebuilt, and may not work with the new runtime."


def _embedding(root: Path, plugins: Sequence[Plugin]) -> Iterator[str]:
    """Finds the frameworks whose `.meta` was written for the other kind, static or dynamic."""
    box = '"Add to Embedded Binaries"'
    for plugin in (plugin for plugin in plugins if plugin.is_framework):
        is_ticked = b"AddToEmbeddedBinaries: true" in (root / f"{plugin.path}.meta").read_bytes()
        if plugin.is_embedded and not is_ticked:
            yield f"{root / plugin.path} is dynamic: in Unity, tick {box}."
        elif is_ticked and not plugin.is_embedded:
            yield f"{root / plugin.path} is static: in Unity, untick {box}."
