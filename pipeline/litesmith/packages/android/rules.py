"""Rules for AARs, APKs and Android libraries."""

import re
from collections import defaultdict
from pathlib import Path

from litesmith.audit.contents import Contents, basename, parents
from litesmith.audit.policy import Policy, Rule
from litesmith.audit.rules import Faults
from litesmith.platforms.formats.records import Binary
from litesmith.system import archive, documents
from litesmith.system.documents import Record

_PACKAGES = (".aar", ".apk", ".aab")
_64_BIT = {"aarch64", "x86_64"}
_ABI_FOLDER = re.compile(r"/(?:jni|lib|libs)/(?:android\.)?([\w-]+)/[^/]+$")


class AndroidPolicy(Record, frozen=True):
    """`policy.toml`, which explains each field."""

    rules: dict[str, Rule]
    system: str
    format: str
    page_size: int
    opencl_library: str
    native_tls_level: int
    api_levels: dict[str, int]
    new_symbols: dict[str, str]


POLICY = documents.read_data(Path(__file__).with_name("policy.toml"), AndroidPolicy)
_SYMBOL_LEVELS = {
    name: int(level) for level, names in POLICY.new_symbols.items() for name in names.split()
}


def check(contents: Contents, policy: Policy) -> Faults:
    for name, binary in contents.slices():
        packaged = any(folder.lower().endswith(_PACKAGES) for folder in parents(name))
        if binary.system == POLICY.system or (packaged and binary.format == POLICY.format):
            yield from _library(name, binary, policy)
    for apk in contents.containers(".apk"):
        yield from _zip_alignment(apk, contents)
    yield from _duplicate_libraries(contents)
    namespaces = defaultdict(list)
    for aar in contents.containers(".aar"):
        members = contents.under(aar)
        xml = members.get("AndroidManifest.xml", b"").decode(errors="replace")
        xml = re.sub(r"<!--.*?-->", "", xml, flags=re.DOTALL)
        for namespace in _attribute(xml, "manifest", "package"):
            # A Unity package has its own copy, which no app uses beside the loose one.
            holder = next((name for name in parents(aar) if name in contents.files), "")
            namespaces[holder, namespace].append(aar)
        yield from _api_levels(aar, xml, contents)
        wants = any(
            POLICY.opencl_library.encode() in contents.files[n] for n, _ in contents.slices(aar)
        )
        if wants and POLICY.opencl_library not in _attribute(xml, "uses-native-library", "name"):
            cause = f"It loads {POLICY.opencl_library}, which Android 12 hides unless asked."
            yield "undeclared-opencl", aar, cause
    for (_, namespace), aars in namespaces.items():
        if len({basename(aar) for aar in aars}) > 1:
            cause = f"{basename(aars[0])} has the namespace {namespace} too, and Gradle will stop."
            yield "duplicate-namespace", aars[-1], cause


def _library(name: str, binary: Binary, policy: Policy) -> Faults:
    folder = _ABI_FOLDER.search(name)
    if folder and policy.arch(folder[1]) not in (None, binary.arch):
        yield "wrong-architecture", name, f"It is for {binary.arch}, in the folder for {folder[1]}."
    elif binary.uses_glibc:
        yield "wrong-architecture", name, "It is for desktop Linux, in an Android package."
    if binary.arch in _64_BIT and 0 < binary.page_size < POLICY.page_size:
        yield "page-size", name, f"It is aligned to {binary.page_size} bytes, which Play refuses."
    reason, level = max(_needs(binary).items(), key=lambda item: item[1])
    if binary.minimum_os and level > (stated := binary.minimum_os[0]):
        yield "android-api", name, f"It requires API {level} ({reason}), not {stated}."


def _needs(binary: Binary) -> dict[str, int]:
    """The API levels that a library needs, by a few words on why."""
    names = (*binary.needed, *sorted(binary.symbol_versions))
    needs = {f"needs {name}": POLICY.api_levels.get(name, 0) for name in names}
    for name in sorted(binary.imports - binary.weak_imports):
        needs[f"imports {name}"] = _SYMBOL_LEVELS.get(name, 0)
    needs["has native thread-local storage"] = (
        POLICY.native_tls_level if binary.has_native_tls else 0
    )
    return needs


def _zip_alignment(apk: str, contents: Contents) -> Faults:
    """Finds the 64-bit libraries that are mapped straight from an APK, and start inside a page."""
    if apk not in contents.files:
        return
    for member, offset in archive.stored_offsets(contents.files[apk]).items():
        arches = {binary.arch for binary in contents.binaries.get(f"{apk}/{member}", ())}
        if member.startswith("lib/") and arches & _64_BIT and offset % POLICY.page_size:
            yield "zip-alignment", f"{apk}/{member}", f"It is stored at byte {offset} of the APK."


def _duplicate_libraries(contents: Contents) -> Faults:
    """Finds a library that two AARs of one folder both have."""
    owners: dict[tuple[str, str], str] = {}
    for aar in contents.containers(".aar"):
        for member in contents.under(aar):
            if member.startswith("jni/") and member.endswith(".so"):
                first = owners.setdefault((aar.rpartition("/")[0], member), aar)
                if first != aar:
                    cause = f"{basename(first)} has it too, and Gradle will stop."
                    yield "duplicate-library", f"{aar}/{member}", cause


def _api_levels(aar: str, xml: str, contents: Contents) -> Faults:
    """Finds the libraries that need a newer Android than their AAR declares."""
    stated = [int(n) for n in _attribute(xml, "uses-sdk", "minSdkVersion") if n.isdecimal()]
    for name, binary in contents.slices(aar):
        abi = contents.files.get(f"{name.rpartition('/')[0]}/abi.json", b"")
        prefab = [int(level) for level in re.findall(rb'"api"\s*:\s*(\d{1,3})', abi)]
        needs = _needs(binary)
        needs["was built for it"] = max(binary.minimum_os, default=0)
        reason, level = max(needs.items(), key=lambda item: item[1])
        # No 64-bit Android is older than API 21.
        oldest = 21 if binary.arch in _64_BIT else 0
        for declared in (*stated, *prefab):
            if level > max(declared, oldest):
                yield "android-api", name, f"It requires API {level} ({reason}), not {declared}."
        if stated and prefab and prefab[0] > max(stated[0], oldest):
            yield (
                "android-api",
                name,
                f"abi.json says API {prefab[0]}, and the manifest {stated[0]}.",
            )


def _attribute(xml: str, element: str, name: str) -> list[str]:
    """The values of one attribute of an element.

    The XML is read as text: a parser would expand a hostile file's entities.
    """
    return re.findall(rf"""<{element}\b[^<>]*?[\s:]{name}\s*=\s*["']([^"']*)""", xml)
