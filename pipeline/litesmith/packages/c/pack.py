"""Writes one build's C archive."""

from pathlib import Path
from string import Template

from litesmith import toolchain
from litesmith.core import manifest, targets
from litesmith.core.manifest import Manifest
from litesmith.core.targets import Slice
from litesmith.platforms import formats
from litesmith.platforms.formats import pe
from litesmith.system import archive, files, process
from litesmith.system.errors import BuildError

LIBRARY_STEM = "tensorflowlite_c"

_TEMPLATES = {
    "lib/cmake/tensorflowlite_c/tensorflowlite_c-config.cmake": "config.cmake",
    "lib/cmake/tensorflowlite_c/tensorflowlite_c-config-version.cmake": "config-version.cmake",
    "lib/pkgconfig/tensorflowlite_c.pc": "pkg-config.pc",
}


class _Template(Template):
    delimiter = "@"  # CMake and pkg-config both use the dollar sign.


def write(root: str, stem: str, folder: Path, built: Manifest, path: Path) -> None:
    """Packs a build inside a folder named `root`, with its core library named after `stem`."""
    target = targets.named(built.target).slices[0]
    library, import_library = target.shared(stem), f"{stem}.lib"
    members = {file.path: (folder / file.path).read_bytes() for file in built.files}
    if stem == LIBRARY_STEM:
        members[manifest.NAME] = (folder / manifest.NAME).read_bytes()
    else:
        image = members.pop(f"lib/{target.library}")
        members[f"lib/{library}"] = formats.of_target(target).renamed(image, library, {})
        if members.pop(f"lib/{targets.IMPORT_LIBRARY}", None):
            members[f"lib/{import_library}"] = _import_library(target, library, built)
        members[manifest.NAME] = manifest.encode(built.packed(members))
    values = {
        "version": built.version,
        "tensorflow": built.tensorflow,
        "stem": stem,
        "library": library,
        "import_library": import_library,
        "static_library": targets.STATIC_LIBRARY,
        "system_libraries": target.os.system_libraries,
    }
    templates = dict(_TEMPLATES)
    if f"lib/{targets.STATIC_LIBRARY}" in members:
        templates["lib/pkgconfig/tensorflowlite_c_static.pc"] = "pkg-config-static.pc"
    for member, template in templates.items():
        text = (Path(__file__).parent / "templates" / template).read_text(encoding="utf-8")
        members[member] = _Template(text).substitute(values).encode()
    pack = archive.write_zip if path.suffix == ".zip" else archive.write_tar_gz
    pack(path, {f"{root}/{member}": data for member, data in members.items()})


def _import_library(target: Slice, library: str, built: Manifest) -> bytes:
    """Makes what Windows programs link with, which holds the name of the DLL."""
    with files.temporary_folder() as scratch:
        definition = pe.module_definition(library, built.exports)
        (scratch / "exports.def").write_text(definition, encoding="utf-8")
        arguments = pe.dlltool_arguments(target, "exports.def", "imports.lib")
        result = process.run([toolchain.find().zig, *arguments], cwd=scratch)
        if result.code:
            raise BuildError(f"No import library could be made:\n{result.complaint()}")
        return (scratch / "imports.lib").read_bytes()
