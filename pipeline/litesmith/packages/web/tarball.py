"""The tarball that npm installs."""

from pathlib import Path
from typing import Annotated

import msgspec

from litesmith.core import manifest, targets
from litesmith.core.manifest import Manifest
from litesmith.core.settings import Settings
from litesmith.packages import package_json
from litesmith.packages.protocol import PackageSettings
from litesmith.system import archive, documents, files, resources

_WORD = r"[a-z0-9][a-z0-9._-]*"


class WebSettings(PackageSettings, frozen=True):
    """The `[package.web]` table."""

    TABLE = ("package", "web")

    name: Annotated[str, msgspec.Meta(pattern=rf"^(@{_WORD}/)?{_WORD}\Z", max_length=214)] = (
        "litesmith-runtime"
    )


def file_name(settings: Settings) -> str:
    """As `npm pack` would name it."""
    name = settings.section(WebSettings).name.removeprefix("@").replace("/", "-")
    return f"{name}-{package_json.version(settings)}.tgz"


def write(settings: Settings, folder: Path, built: Manifest, path: Path) -> None:
    """Packs the JavaScript with a build's library, notices and manifest."""
    library, root = f"lib/{targets.named(built.target).library}", resources.BINDINGS / "web/package"
    members = {name: (folder / name).read_bytes() for name in (library, manifest.NOTICES)}
    members[manifest.NAME] = manifest.encode(built.packed(members))
    members |= {name: (root / name).read_bytes() for name in files.walk(root)}
    members["package.json"] = _description(settings, built, library)
    archive.write_tar_gz(path, {f"package/{name}": data for name, data in members.items()})


def _description(settings: Settings, built: Manifest, library: str) -> bytes:
    scope = "for its maker's models" if built.ops.tailored else "with every op"
    fields: dict[str, object] = {
        "name": settings.section(WebSettings).name,
        "version": package_json.version(settings),
        "description": f"TensorFlow Lite {built.tensorflow} in WebAssembly, built {scope}.",
        "license": f"SEE LICENSE IN {manifest.NOTICES}",
        "type": "module",
        "types": "./types.d.ts",
        "exports": {
            ".": {"types": "./types.d.ts", "default": "./index.js"},
            "./runtime.wasm": f"./{library}",
            "./package.json": "./package.json",
        },
        "sideEffects": False,
        "engines": {"node": ">=20.16"},
    }
    return documents.to_json(fields | package_json.repository_field(settings)).encode()
