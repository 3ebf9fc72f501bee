"""Wheels: a project around built runtimes, which `bindings/python/backend.py` packs."""

import runpy
from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from litesmith import armnn, documents, files, manifest, resources, targets
from litesmith.config import Settings
from litesmith.manifest import Manifest


def write_project(
    folder: Path,
    settings: Settings,
    builds: Mapping[Path, Manifest],
    tags: Mapping[str, Sequence[str]],
    checks: Sequence[object],
) -> None:
    sources = resources.BINDINGS / "python"
    for name in files.walk(sources):
        if "__pycache__" not in name:
            files.put(folder / name, (sources / name).read_bytes())
    for source, built in builds.items():
        runtime = folder / "runtimes" / built.target
        (target, *_) = targets.named(built.target).slices
        names = [target.library, *({target.gpu_library} & built.companions.keys())]
        names += [armnn.PLUGIN, armnn.LIBRARY] if armnn.PLUGIN in built.companions else []
        libraries = {f"lib/{name}": (source / "lib" / name).read_bytes() for name in names}
        for name, image in libraries.items():
            files.put(runtime / name, image)
        files.put(runtime / manifest.NOTICES, (source / manifest.NOTICES).read_bytes())
        # The wheel has no headers, and keeps its notices in .dist-info.
        manifest.write(runtime, built.packed(libraries))
    project = {
        "name": settings.package.wheel.name,
        "module": settings.package.wheel.module_name(),
        "version": settings.python_version(),
        "stem": _stem(settings),
        "tensorflow": next(iter(builds.values())).tensorflow,
        "tags": tags,
        "checks": checks,
    }
    files.write(folder / "project.json", documents.to_json(project))


def file_name(settings: Settings, tags: Sequence[str]) -> str:
    return f"{_stem(settings)}-py3-none-{'.'.join(tags)}.whl"


def _stem(settings: Settings) -> str:
    name = canonicalize_name(settings.package.wheel.name).replace("-", "_")
    return f"{name}-{settings.python_version()}"


def build(project: Path, target: str, folder: Path) -> Path:
    backend = runpy.run_path(str(project / "backend.py"))
    return folder / str(backend["build_wheel"](str(folder), {"target": target}))
