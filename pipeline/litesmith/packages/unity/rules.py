"""Rules for Unity packages."""

import re
from collections import defaultdict

from litesmith.audit.contents import Contents, basename, parents
from litesmith.audit.policy import Policy
from litesmith.audit.rules import Faults, some
from litesmith.binaries.versions import Version, version
from litesmith.packages.unity import csharp
from litesmith.packages.unity.policy import POLICY
from litesmith.platforms import facts
from litesmith.platforms.formats.macho import static_facts
from litesmith.platforms.formats.records import Binary

# Unity does not import hidden files or folders that end in ~, and takes a bundle as one asset.
_IGNORED = re.compile(r"(^|/)\.|~(/|$)|\.(aar|jar|zip|bundle|plugin|(xc)?framework|androidlib)/")


def check(contents: Contents, policy: Policy) -> Faults:
    for name, data in contents.files.items():
        is_package = b'"unity"' in data or f"{name}.meta" in contents.files
        if basename(name) == "package.json" and is_package:
            root = name.rpartition("/")[0]
            yield from _metas(root, contents.under(root))
            yield from plugin_faults(root, contents, policy)


def plugin_faults(root: str, contents: Contents, policy: Policy) -> Faults:
    """Finds the plug-ins of one package that do not fit their `.meta`, each other or the C#."""
    yield from _plugins(root, contents, policy)
    yield from _collisions(root, contents)
    yield from _missing_imports(root, contents, policy)


def _metas(root: str, members: dict[str, bytes]) -> Faults:
    everything = {*members, *(folder for name in members for folder in parents(name))}
    visible = {name for name in everything if not _IGNORED.search(name)}
    metas = {name.removesuffix(".meta") for name in visible if name.endswith(".meta")}
    assets = {name for name in visible if not name.endswith(".meta")}
    for name in assets - metas:
        yield "unity-meta", f"{root}/{name}", "It has no .meta, so Unity ignores it."
    for name in metas - assets:
        yield "unity-meta", f"{root}/{name}.meta", "There is nothing that it describes."
    owners = defaultdict(list)
    for name in sorted(metas):
        if guid := re.search(rb"\bguid: *([0-9a-fA-F]{32})", members.get(f"{name}.meta", b"")):
            owners[guid[1].lower()].append(name)
        else:
            yield "unity-meta", f"{root}/{name}.meta", "It has no GUID."
    for first, *others in owners.values():
        for name in others:
            yield "duplicate-guid", f"{root}/{name}.meta", f"{first}.meta has the same GUID."


def _plugins(root: str, contents: Contents, policy: Policy) -> Faults:
    for name in {name for name, _ in contents.slices(root)}:
        folders = name.removeprefix(root).lower().split("/")[:-1]
        binaries = contents.binaries[name]
        meta = contents.files.get(f"{name}.meta", b"").decode(errors="replace")
        cpus = re.findall(r"enabled: 1\s+settings:\s+(?:\w+: .*\s+)*?CPU: (\w+)", meta)
        formats = {POLICY.systems[folder].format for folder in folders if folder in POLICY.systems}
        is_for_macs = binaries[0].system == POLICY.system_with("universal library")
        if is_for_macs and "AnyCPU" in _players(meta).get("OSXUniversal", ""):
            cpus += ["x86_64", "arm64"]
        arches = {policy.arch(label) for label in (*folders, *cpus)} - {None}
        if formats - {binaries[0].format} or arches - {binary.arch for binary in binaries}:
            kind = f"{binaries[0].format} for {some([binary.arch for binary in binaries])}"
            yield "wrong-architecture", name, f"It is {kind}, unlike its folder or .meta."


def _players(meta: str) -> dict[str, str]:
    """The CPU that a `.meta` gives for each desktop player that it enables."""
    pattern = r"Standalone: (\w+)\s+second:\s+enabled: 1\s+settings:\s*(?:CPU: (\w+))?"
    return {player: cpu or "AnyCPU" for player, cpu in re.findall(pattern, meta) if cpu != "None"}


def _collisions(root: str, contents: Contents) -> Faults:
    """Finds plug-ins that the oldest editor which sees them both would copy to one path."""
    stated = re.findall(rb'"unity"\s*:\s*"([\d.]+)', contents.files[f"{root}/package.json"])
    oldest = version(stated[0].decode()) if stated else ()
    earlier: dict[tuple[str, str], list[tuple[str, str, Version]]] = defaultdict(list)
    for name in sorted({name for name, _ in contents.slices(root)}):
        meta = contents.files.get(f"{name}.meta", b"").decode(errors="replace")
        seen_from = max([oldest, *map(version, re.findall(r"- UNITY_([\d_]+)_OR_NEWER", meta))])
        for player, cpu in _players(meta).items():
            since = version(POLICY.cpu_folders_since.get(player, "0"))
            for other, its_cpu, its_start in earlier[player, basename(name)]:
                if cpu == its_cpu or max(seen_from, its_start) < since:
                    cause = (
                        f"For {player}, Unity copies {other.removeprefix(root)} to the same path."
                    )
                    yield "plugin-collision", name, cause
            earlier[player, basename(name)].append((name, cpu, seen_from))


def _missing_imports(root: str, contents: Contents, policy: Policy) -> Faults:
    """Finds C# imports that no plug-in exports.

    It looks at each platform that has plug-ins, for its player and its editor.
    """
    members = contents.under(root)
    code = {
        name: data.decode("utf-8-sig", "replace")
        for name, data in members.items()
        if name.endswith(".cs")
    }
    plugins = _by_system(root, contents)
    absent = defaultdict(set)
    for system in plugins.keys() & POLICY.systems.keys():
        own = plugins[system]
        for defines in POLICY.systems[system].defines:
            for file, library, function in csharp.imports(code, defines):
                if re.match(policy.public_symbols, function) and not _has(own, library, function):
                    absent[file, system].add(function)
    for (file, system), names in sorted(absent.items()):
        yield "missing-import", f"{root}/{file}", f"On {system}, its plug-in lacks {some(names)}."


def _by_system(root: str, contents: Contents) -> dict[str, list[tuple[str, Binary]]]:
    """A package's native code, each slice with the stem of its file's name."""
    plugins: dict[str, list[tuple[str, Binary]]] = defaultdict(list)
    for name, binary in contents.slices(root):
        plugins[_system(name, binary)].append((_stem(basename(name)), binary))
    archives = {
        n: static_facts(data)
        for n, data in contents.under(root).items()
        if facts.is_static_library(data)
    }
    on_ios = POLICY.system_with("framework")  # No other player links a static library.
    for name, binaries in archives.items():
        for binary in binaries:
            if _system(name, binary) == on_ios:
                plugins[on_ios].append((_stem(basename(name)), binary))
    if not all(archives.values()):
        plugins.pop(on_ios, None)  # One that cannot be read, of bitcode say, may define anything.
    return plugins


def _has(plugins: list[tuple[str, Binary]], library: str, function: str) -> bool:
    if library in ("", "__Internal"):
        return any(function in binary.exports for _, binary in plugins)
    copies = [binary for stem, binary in plugins if stem == _stem(library)]
    return bool(copies) and all(function in binary.exports for binary in copies)


def _stem(library: str) -> str:
    return library.removeprefix("lib").partition(".")[0]


def _system(name: str, binary: Binary) -> str:
    if ".aar/" in name:
        return POLICY.system_with("aar")
    return POLICY.binaries.get(binary.system, binary.system)
