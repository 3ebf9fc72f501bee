"""Rules for Python wheels."""

import re
from collections.abc import Sequence
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from litesmith.audit.contents import Contents, basename
from litesmith.audit.policy import Policy, Rule
from litesmith.audit.rules import Faults
from litesmith.audit.rules.binaries import oldest_system
from litesmith.binaries.versions import dotted, version
from litesmith.platforms.formats.records import Binary
from litesmith.system import documents
from litesmith.system.documents import Record

_TAG = re.compile(r"(?P<prefix>[a-z]+)(?P<version>(?:_\d+)*)_(?P<cpu>\w+?)(?P<suffix>_iphone\w+|)")


class Platform(Record, frozen=True):
    """How the wheels for one system are tagged. `policy.toml` explains each field."""

    prefix: str
    cpus: dict[str, str]
    oldest: dict[str, str] = {}
    first_release: dict[str, str] = {}
    suffix: str = ""
    version_parts: int = 2
    library_suffix: str = ""
    needs_privacy_manifest: bool = False


class WheelPolicy(Record, frozen=True):
    """`policy.toml`, which explains each field."""

    rules: dict[str, Rule]
    plain_linux_tags: tuple[str, ...]
    platforms: dict[str, Platform]
    manylinux_aliases: dict[str, str]


POLICY = documents.read_data(Path(__file__).with_name("policy.toml"), WheelPolicy)


def platform_tags(slices: Sequence[Binary], policy: Policy) -> list[str]:
    """The tags that are true of a library: the same facts that the rules below check."""
    first = slices[0]
    if first.arch == "armv6":
        return ["linux_armv6l"]  # No manylinux is for it.
    platform = POLICY.platforms[first.system]
    name, cpu = platform.prefix, "universal2" if slices[1:] else platform.cpus[first.arch]
    oldest = version(platform.oldest.get(first.arch, platform.oldest.get("all", "")))
    if needs := max(oldest, *(oldest_system(binary, policy) for binary in slices)):
        name += "_" + "_".join(dotted(needs).split(".")[: platform.version_parts])
    aliases = [alias for alias, same in POLICY.manylinux_aliases.items() if same == name]
    return sorted(f"{each}_{cpu}{platform.suffix}" for each in (name, *aliases))


def check(contents: Contents, policy: Policy) -> Faults:
    for wheel in contents.containers(".whl"):
        words = basename(wheel)[: -len(".whl")].split("-")
        if len(words) < 5:
            yield "wheel-tag", wheel, "Its name has no tags, so pip will not install it."
            continue
        python, abi, platforms = words[-3:]
        binaries = {
            n: slices for n, slices in contents.binaries.items() if n.startswith(f"{wheel}/")
        }
        if not binaries:
            continue
        for folder, built in contents.manifests.items():
            if built.cpu and folder.startswith(f"{wheel}/"):
                yield (
                    "newer-cpu",
                    wheel,
                    f"It needs {' or '.join(built.cpu)}, which no tag can say.",
                )
        if (python, abi) != ("py3", "none"):
            yield "python-abi", wheel, f"As {python}-{abi}, it is tied to Python's C ABI."
        for tag in platforms.split("."):
            yield from _platform(wheel, tag, binaries, policy)
        for name in binaries:
            # An extension imports NumPy's C API by this name, which NumPy 2 changed.
            data = contents.files[name]
            old = b"numpy.core._multiarray_umath" in data and b"numpy._core._multi" not in data
            if old and _can_have_numpy_2(python, abi) and _allows_numpy_2(contents.under(wheel)):
                yield "numpy-abi", name, "It was built for NumPy 1, but pip will install NumPy 2."


def _platform(wheel: str, tag: str, binaries: dict[str, list[Binary]], policy: Policy) -> Faults:
    """Checks one platform tag against the binaries in a wheel."""
    first, _, rest = tag.replace("win32", "win_x86").partition("_")
    parsed = _TAG.fullmatch(f"{POLICY.manylinux_aliases.get(first, first)}_{rest}")
    if tag == "any":
        yield "wheel-tag", wheel, "It holds native code, but is tagged for any platform."
    elif tag.startswith("linux_") and tag not in POLICY.plain_linux_tags:
        yield "wheel-tag", wheel, f"PyPI refuses the tag {tag}."
    systems = {(item.prefix, item.suffix): name for name, item in POLICY.platforms.items()}
    if parsed is None or (parsed["prefix"], parsed["suffix"]) not in systems:
        return
    system, cpu = systems[parsed["prefix"], parsed["suffix"]], parsed["cpu"]
    oldest = version(parsed["version"].lstrip("_"))
    arches = {"x86_64", "aarch64"} if cpu == "universal2" else {policy.arch(cpu)} - {None}
    for name, slices in binaries.items():
        native = [binary for binary in slices if not binary.is_managed]
        if not native or name.endswith(".exe"):  # Launchers for several CPUs often ship together.
            continue
        served = {"armv7" if b.arch == "armv6" else b.arch for b in native}
        if arches - served or any(b.system not in (system, "") for b in native):
            kinds = ", ".join(f"{b.system} {b.arch}".strip() for b in native)
            yield "wrong-architecture", name, f"It is for {kinds}, in a wheel tagged {tag}."
            continue
        if not name.endswith(suffix := POLICY.platforms[system].library_suffix):
            yield (
                "unsigned-library",
                name,
                f"An app gets it unsigned, as it is not named *{suffix}.",
            )
        for binary in native:
            needs = oldest_system(binary, policy)
            first_release = version(POLICY.platforms[system].first_release.get(binary.arch, ""))
            if needs > max(oldest, first_release):
                yield "minimum-os", name, f"It needs {system} {dotted(needs)}, but is tagged {tag}."


def _can_have_numpy_2(python: str, abi: str) -> bool:
    """Whether a wheel installs on any Python that NumPy 2 does, which is 3.9 or later."""
    is_old = (re.fullmatch(r"[a-z]+(2\d|3[0-8])", tag) for tag in python.split("."))
    return abi in ("abi3", "none") or not all(is_old)


def _allows_numpy_2(members: dict[str, bytes]) -> bool:
    metadata = next((d for n, d in members.items() if n.endswith(".dist-info/METADATA")), b"")
    for line in BytesHeaderParser().parsebytes(metadata).get_all("Requires-Dist", []):
        try:
            requirement = Requirement(str(line))
        except InvalidRequirement:
            continue
        if requirement.name.lower() == "numpy" and not requirement.specifier.contains("2.0"):
            return False
    return True
