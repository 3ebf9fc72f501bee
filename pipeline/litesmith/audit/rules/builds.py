"""Rules for Litesmith's own builds: the files are what the manifest and its target promise."""

import hashlib

from litesmith import targets
from litesmith.audit.contents import Contents
from litesmith.audit.policy import Policy, dotted, version
from litesmith.audit.rules import Faults
from litesmith.audit.rules.binaries import glibc_floor


def check(contents: Contents, policy: Policy) -> Faults:
    for folder, built in contents.manifests.items():
        present = contents.under(folder)
        for file in built.files if present else ():
            if hashlib.sha256(present.get(file.path, b"")).hexdigest() != file.sha256:
                state = "has changed" if file.path in present else "is missing"
                yield "manifest-mismatch", f"{folder}/{file.path}", f"It {state}."

    for name, binaries in contents.binaries.items():
        owner = contents.manifest_of(name)
        target = owner and targets.known().get(owner.target)
        if not target or not binaries:
            continue
        promised = {f"{item.libc or item.system} {item.arch}": item for item in target.slices}
        found = {f"{binary.system} {binary.arch}": binary for binary in binaries}
        if found.keys() != promised.keys():
            kinds = ", ".join(found).strip()
            yield "wrong-architecture", name, f"It is for {kinds}, not for {target.name}."
            continue
        for key, binary in found.items():
            needs = glibc_floor(binary, policy) if binary.system == "glibc" else binary.minimum_os
            if needs > version(promised[key].minimum_os):
                yield (
                    "minimum-os",
                    name,
                    f"It needs {dotted(needs)}, not {promised[key].minimum_os}.",
                )
