"""Lays out a project around built runtimes, which `bindings/python/backend.py` packs as wheels."""

import keyword
import re
import runpy
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.utils import canonicalize_name

from litesmith import delegates
from litesmith.audit import policy
from litesmith.core import manifest, targets
from litesmith.core.manifest import PROOF_FOLDER, Builds, Manifest
from litesmith.core.settings import Settings
from litesmith.packages.apple import frameworks
from litesmith.packages.protocol import PackageSettings
from litesmith.packages.wheel import checks, rules
from litesmith.platforms import facts, formats
from litesmith.system import documents, files, resources
from litesmith.system.errors import InputError

_Line = Annotated[str, msgspec.Meta(pattern=r"^[^\x00-\x1f\x85\u2028\u2029]{0,200}\Z")]


class WheelSettings(PackageSettings, frozen=True):
    """The `[package.wheel]` table."""

    TABLE = ("package", "wheel")

    module: str = ""
    licence: _Line = ""
    author: _Line = ""
    homepage: _Line = ""

    def metadata(self) -> str:
        """The lines that these settings add to the wheel's METADATA."""
        fields = {
            "Author": self.author,
            "Project-URL": self.homepage and f"Homepage, {self.homepage}",
        }
        if self.licence:
            try:
                fields["License-Expression"] = canonicalize_license_expression(self.licence)
            except InvalidLicenseExpression:
                raise InputError(
                    f"package.wheel.licence is {self.licence!r}, which PyPI would refuse.",
                    'Give an SPDX expression, such as "Apache-2.0" or "LicenseRef-Proprietary".',
                ) from None
        return "".join(f"{name}: {value}\n" for name, value in fields.items() if value)

    def module_name(self) -> str:
        """The name that programs import, which by default follows from the wheel's."""
        module = self.module or re.sub(r"[-_.]+", "_", self.name).lower()
        if not (module.isascii() and module.isidentifier()) or keyword.iskeyword(module):
            raise InputError(f"Python cannot import {module!r}.", "Set package.wheel.module.")
        return module


def eligible(builds: Builds) -> Builds:
    """The builds that Python can load, and that have the session API, which upstream's lacks."""
    return {
        path: built
        for path, built in builds.items()
        if "TfLiteSmithCreate" in built.exports
        and not targets.named(built.target).os.is_loaded_by_host
    }


def wheel_name(settings: Settings, folder: Path, built: Manifest) -> str:
    """The file name of one build's wheel."""
    return f"{_stem(settings)}-py3-none-{'.'.join(_platform_tags(folder, built))}.whl"


def write_wheel(settings: Settings, folder: Path, built: Manifest, path: Path) -> None:
    """Packs one build, with the same backend that cibuildwheel calls."""
    with files.scratch_folder(path) as project:
        _lay_out(project, settings, {folder: built}, ())
        backend = runpy.run_path(str(project / "backend.py"))
        name = backend["build_wheel"](str(path.parent), {"target": built.target})
        path.with_name(name).replace(path)


def write_for_cibuildwheel(folder: Path, settings: Settings, builds: Builds) -> None:
    """Writes a project from which cibuildwheel builds each wheel, and tests it on the models."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} has other files, which would be deleted.", "Name a new folder.")
    builds = eligible(builds)
    if not builds:
        raise InputError(f"{settings.out} has no build for a wheel.", "Build without --engine.")
    with files.replacing_folder(folder) as project:
        entries = list(checks.write(next(iter(builds)) / PROOF_FOLDER, project))
        _lay_out(project, settings, builds, entries)


def _lay_out(project: Path, settings: Settings, builds: Builds, entries: Sequence[object]) -> None:
    own = settings.section(WheelSettings)
    module = own.module_name()
    sources = resources.BINDINGS / "python"
    for name in files.walk(sources):
        if "__pycache__" not in name:
            files.put(project / name, (sources / name).read_bytes())
    for folder, built in builds.items():
        runtime = project / "runtimes" / built.target
        target = targets.named(built.target).slices[0]
        platform = rules.POLICY.platforms[target.platform]
        suffix = platform.library_suffix or target.os.library_suffix
        # Under its usual name, ours would be given to any plug-in that is loaded after it.
        names = {
            name: f"lib{module}_{Path(name).stem.removeprefix('lib')}{suffix}"
            for name in _library_names(built)
        }
        rename = formats.of_target(target).renamed
        libraries = {
            f"lib/{new}": rename((folder / "lib" / old).read_bytes(), new, names)
            for old, new in names.items()
        }
        for name, image in libraries.items():
            files.put(runtime / name, image)
            if platform.needs_privacy_manifest:
                privacy = frameworks.privacy_manifest(frameworks.CORE, image)
                files.put((runtime / name).with_suffix(".xcprivacy"), privacy)
        files.put(runtime / manifest.NOTICES, (folder / manifest.NOTICES).read_bytes())
        # The wheel has no headers, and keeps its notices in .dist-info.
        companions = {names.get(name, name): item for name, item in built.companions.items()}
        described = msgspec.structs.replace(built.packed(libraries), companions=companions)
        manifest.write(runtime, described)
    about = {
        "name": own.name,
        "module": module,
        "about": own.metadata(),
        "version": settings.python_version(),
        "stem": _stem(settings),
        "tensorflow": next(iter(builds.values())).tensorflow,
        "tags": {built.target: _platform_tags(folder, built) for folder, built in builds.items()},
        "cpus": {built.target: built.cpu for built in builds.values()},
        "checks": entries,
    }
    files.write(project / "project.json", documents.to_json(about))


def _library_names(built: Manifest) -> list[str]:
    """The core library, and those of the delegates that Python can load."""
    target = targets.named(built.target).slices[0]
    names = [target.library]
    for delegate in delegates.REGISTRY:
        needed = [target.shared(stem) for stem in delegate.packaging.python]
        if all(name in built.companions for name in needed):
            names += needed
    return names


def _platform_tags(folder: Path, built: Manifest) -> list[str]:
    library = (folder / "lib" / targets.named(built.target).library).read_bytes()
    return rules.platform_tags(facts.read(library), policy.load())


def _stem(settings: Settings) -> str:
    name = canonicalize_name(settings.section(WheelSettings).name).replace("-", "_")
    return f"{name}-{settings.python_version()}"
