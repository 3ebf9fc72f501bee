"""The tarball for Unity's package manager."""

from pathlib import Path, PurePosixPath
from typing import Annotated

import msgspec

from litesmith.core import manifest
from litesmith.core.manifest import Builds
from litesmith.core.settings import Settings
from litesmith.packages import notices, package_json
from litesmith.packages.protocol import PackageSettings
from litesmith.packages.unity import imports, metas
from litesmith.packages.unity.plugins import lay_out
from litesmith.sources.store import SourceStore
from litesmith.system import archive, documents, files, resources

_OLDEST_UNITY = "2021.3"  # For spans, and C# 9.
_ASSEMBLY = "Runtime/TensorFlowLite.asmdef"
# Under another package's name, ours takes the GUID by which its dependents refer to its assembly.
_ASSEMBLY_GUIDS = {"com.github.asus4.tflite": "6e1d47a1424c040aca79d8b6a2710888"}


class UnitySettings(PackageSettings, frozen=True):
    """The `[package.unity]` table."""

    TABLE = ("package", "unity")

    name: Annotated[
        str, msgspec.Meta(pattern=r"^[a-z0-9][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)+\Z", max_length=214)
    ] = "com.litesmith.tflite"
    version: Annotated[str, msgspec.Meta(pattern=r"(?a)^(\d+\.\d+\.\d+(-[\w.-]{1,32})?)?\Z")] = ""
    """In place of the release's, for packages that depend on one exact version."""
    ios_simulators: bool = False


def file_name(settings: Settings) -> str:
    return f"{settings.section(UnitySettings).name}-{_semantic_version(settings)}.tgz"


def write(settings: Settings, builds: Builds, sources: SourceStore, path: Path) -> None:
    """Packs the C#, the plug-ins and a `.meta` for each."""
    plugins = lay_out(builds, sources)
    root = resources.BINDINGS / "unity"
    members = {name: (root / name).read_bytes() for name in files.walk(root)}
    members[imports.SCRIPT] = imports.fitted(members[imports.SCRIPT].decode(), plugins).encode()
    members["package.json"] = _description(settings, builds)
    members[manifest.NOTICES] = notices.joined(builds)
    # Unity does not look inside a folder whose name ends in ~.
    members |= {f"{name}.meta": metas.for_file(name) for name in members if "~/" not in name}
    guid = _ASSEMBLY_GUIDS.get(settings.section(UnitySettings).name, "")
    members[f"{_ASSEMBLY}.meta"] = metas.for_file(_ASSEMBLY, guid)
    assets = [*members, *(f"Plugins/{plugin.path}" for plugin in plugins)]
    folders = {str(parent) for name in assets for parent in PurePosixPath(name).parents[:-1]}
    members |= {f"{name}.meta": metas.for_folder(name) for name in folders if "~" not in name}
    for plugin in plugins:
        members |= {f"Plugins/{name}": data for name, data in plugin.members.items()}
        members[f"Plugins/{plugin.path}.meta"] = metas.for_plugin(plugin)
    for folder, built in builds.items():
        own = (plugin for plugin in plugins if folder in plugin.builds and plugin.described)
        described = built.packed(
            {f"../../Plugins/{p.described}": p.members[p.described] for p in own}
        )
        members[f"Builds~/{built.target}/{manifest.NAME}"] = manifest.encode(described)
    archive.write_tar_gz(path, {f"package/{name}": data for name, data in members.items()})


def _description(settings: Settings, builds: Builds) -> bytes:
    first = next(iter(builds.values()))
    is_tailored = any(built.ops.tailored for built in builds.values())
    scope = "for its maker's models" if is_tailored else "with every op"
    sample = {"displayName": "Run a model", "path": "Samples~/RunModel"}
    fields: dict[str, object] = {
        "name": settings.section(UnitySettings).name,
        "version": _semantic_version(settings),
        "displayName": "TensorFlow Lite",
        "description": f"The TensorFlow Lite {first.tensorflow} runtime, built {scope}.",
        "unity": _OLDEST_UNITY,
        "license": f"SEE LICENSE IN {manifest.NOTICES}",
        "samples": [sample],
    }
    return documents.to_json(fields | package_json.repository_field(settings)).encode()


def _semantic_version(settings: Settings) -> str:
    return settings.section(UnitySettings).version or package_json.version(settings)
