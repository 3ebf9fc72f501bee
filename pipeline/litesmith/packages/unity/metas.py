"""`.meta` files. A GUID depends only on the file's path, so it is the same in every release."""

import uuid
from pathlib import PurePosixPath

from litesmith.packages.apple import frameworks
from litesmith.packages.unity.plugins import Plugin
from litesmith.packages.unity.policy import POLICY, Cpu

_GUIDS = uuid.UUID("6c697465-736d-4974-a875-6e6974790001")
_IMPORTERS = {
    ".asmdef": "AssemblyDefinitionImporter",
    ".cs": "MonoImporter",
    "package.json": "PackageManifestImporter",
    ".txt": "TextScriptImporter",
}


def for_folder(path: str) -> bytes:
    return _meta(path, "folderAsset: yes", "DefaultImporter:", "  externalObjects: {}")


def for_file(path: str, guid: str = "") -> bytes:
    importer = next(name for end, name in _IMPORTERS.items() if path.endswith(end))
    return _meta(path, f"{importer}:", "  externalObjects: {}", guid=guid)


def for_plugin(plugin: Plugin) -> bytes:
    """A plug-in's `.meta`, which says which player and editor may load it."""
    system = POLICY.systems[plugin.system]
    cpu = system.cpus.get(plugin.cpu, Cpu())
    settings = {"CPU": plugin.cpu}
    if plugin.is_framework:
        settings["AddToEmbeddedBinaries"] = str(plugin.is_embedded).lower()
        needed = frameworks.system_frameworks(PurePosixPath(plugin.path).stem)
        settings["FrameworkDependencies"] = "".join(f"{name};" for name in needed)
    constraints = ["  defineConstraints:", f"  - {cpu.constraint}"] if cpu.constraint else []
    in_editor = bool(system.editor) and not cpu.only_player
    own = {"CPU": plugin.cpu, "OS": system.editor} if in_editor else {}
    heading = []
    if plugin.is_framework:
        heading.append("folderAsset: yes")
    return _meta(
        f"Plugins/{plugin.path}",
        *heading,
        "PluginImporter:",
        "  externalObjects: {}",
        "  serializedVersion: 2",
        *constraints,
        f"  isPreloaded: {int(plugin.is_preloaded)}",
        "  platformData:",
        *_platform("Any: ", {}, enabled=False),
        *_platform("Editor: Editor", own | {"DefaultValueInitialized": "true"}, enabled=in_editor),
        *_platform(cpu.only_player or system.player, settings, enabled=True),
    )


def _platform(name: str, settings: dict[str, str], *, enabled: bool) -> list[str]:
    return [
        "  - first:",
        f"      {name}",
        "    second:",
        f"      enabled: {int(enabled)}",
        "      settings:" if settings else "      settings: {}",
        *(f"        {key}: {value}" for key, value in sorted(settings.items())),
    ]


def _meta(path: str, *lines: str, guid: str = "") -> bytes:
    head = ("fileFormatVersion: 2", f"guid: {guid or uuid.uuid5(_GUIDS, path).hex}")
    return "".join(f"{line}\n" for line in (*head, *lines)).encode()
