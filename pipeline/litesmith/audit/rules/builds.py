"""Rules for Litesmith's own builds: the files are what the manifest and its target promise."""

import hashlib

from litesmith.audit.contents import Contents, located
from litesmith.audit.policy import Policy
from litesmith.audit.rules import Faults, some
from litesmith.audit.rules.binaries import oldest_system
from litesmith.binaries.versions import dotted, version
from litesmith.core import manifest, targets


def check(contents: Contents, policy: Policy) -> Faults:
    for folder, built in contents.manifests.items():
        # A library that was named alone is held to its manifest, and its neighbours are not.
        is_whole = f"{folder}/{manifest.NAME}" in contents.files
        for file in built.files:
            name = located(folder, file)
            if not is_whole and name not in contents.files:
                continue
            if hashlib.sha256(contents.files.get(name, b"")).hexdigest() != file.sha256:
                state = "has changed" if name in contents.files else "is missing"
                yield "manifest-mismatch", name, f"It {state}."

    for name, binaries in contents.binaries.items():
        promises = [pair for pair in contents.promises(name) if pair[0].target in targets.known()]
        slices = {
            item: promise.minimum_os
            for built, promise in promises
            for item in targets.named(built.target).slices
        }
        minimums = {f"{item.platform} {item.arch}": oldest for item, oldest in slices.items()}
        # A library that does not say which system it is for suits any that has its format.
        assumed = {item.os.format: item.platform for item in slices}
        found = {f"{b.system or assumed.get(b.format, '')} {b.arch}": b for b in binaries}
        if not minimums or not found:
            continue
        if found.keys() != minimums.keys():
            kinds, wanted = ", ".join(found).strip(), some({built.target for built, _ in promises})
            yield "wrong-architecture", name, f"It is for {kinds}, not for {wanted}."
            continue
        for key, binary in found.items():
            if (needs := oldest_system(binary, policy)) > version(minimums[key]):
                yield "minimum-os", name, f"It needs {dotted(needs)}, not {minimums[key]}."
