"""Sources from Debian source packages, through the machine's own apt mirror.

apt runs with its own lists and state, so it needs no root and leaves the system's alone.
"""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from litesmith.sources import xz
from litesmith.sources.pins import DebianPackage, Pin, Pins, SourceFile
from litesmith.system import archive, console, files, process
from litesmith.system.errors import BuildError, MissingToolError

_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_USE_GIT = "Use `--sources git`, or a bundle that `litesmith sources --write-bundle` made."

# The system's hooks would refresh its desktop catalogues from our private lists.
_NO_HOOKS = "".join(
    f"#clear APT::Update::{hook};\n"
    for hook in ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
)


class NotOfferedError(BuildError):
    """The mirror does not have the pinned package, as happens once Debian moves on."""


def mirror(debian_suites: Sequence[str]) -> str | None:
    """The Debian archive that this machine's apt uses, if it uses one."""
    if not shutil.which("apt-get") or not _KEYRING.exists():
        return None
    listing = process.run(
        ["apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"]
    )
    entries = (line.partition(" ") for line in listing.stdout.splitlines())
    # Vendors' repositories borrow Debian's suite names, but only Debian has "-updates" beside them.
    suites: dict[str, set[str]] = {}
    for suite, _, address in entries:
        suites.setdefault(address, set()).add(suite)
    offering = [address for address, names in suites.items() if names & {*debian_suites}]
    offering.sort(key=lambda address: not any(s.endswith("-updates") for s in suites[address]))
    return offering[0] if offering else None


@dataclass(frozen=True)
class Apt:
    """The route through Debian's source packages."""

    table: Pins
    downloads: Path
    name = "apt"

    def read(self, pins: Sequence[Pin]) -> Iterator[SourceFile]:
        for package in self.table.debian:
            if own := [pin for pin in pins if pin.debian == package.name]:
                yield from _Download(package, self.downloads, self.table.mirror_suites).read(own)


@dataclass(frozen=True)
class _Download:
    package: DebianPackage
    downloads: Path
    mirror_suites: Sequence[str]

    def read(self, pins: Sequence[Pin]) -> Iterator[SourceFile]:
        path = self.downloads / self.package.file
        if not path.exists():
            self._download(path)
        if files.sha256(path) != self.package.sha256:
            path.unlink()
            raise BuildError(
                f"{self.package.file} does not have the pinned SHA-256, and was deleted.",
                "Run the command again to download it afresh.",
            )
        console.status(f"Unpacking {len(pins)} sources from {self.package.file}")
        for pin in pins:
            yield from self._unpack(path, pin)
        path.unlink()  # It is twenty times the size of what builds need from it.

    def _unpack(self, path: Path, pin: Pin) -> Iterator[SourceFile]:
        prefix = f"{PurePosixPath(self.package.root, pin.debian_folder)}/"
        keeps = pin.file_filter()
        for name, content in archive.read_tar(
            xz.read_span(path, *pin.debian_span),
            path.name,
            lambda name: name.startswith(prefix) and keeps(name.removeprefix(prefix)),
        ):
            yield pin, name.removeprefix(prefix), content

    def _download(self, path: Path) -> None:
        address = mirror(self.mirror_suites)
        if address is None:
            raise MissingToolError("This machine has no apt with a Debian mirror.", _USE_GIT)
        wanted = f"{self.package.name}={self.package.version}".removesuffix("=")
        console.status(f"Downloading Debian's source package {wanted}")
        with files.scratch_folder(path) as state:
            (state / "lists" / "partial").mkdir(parents=True)
            (state / "apt.conf").write_text(_NO_HOOKS)
            (state / "sources.list").write_text(
                f"deb-src [signed-by={_KEYRING}] {address} {self.package.suite} main\n"
            )
            options = {
                "Dir::Etc::sourcelist": state / "sources.list",
                "Dir::Etc::sourceparts": "-",
                "Dir::State::lists": state / "lists",
                "Dir::Cache": state,
                "Acquire::Retries": 3,
            }
            apt = ["apt-get", "-q", "-c", str(state / "apt.conf")]
            apt += [word for key, value in options.items() for word in ("-o", f"{key}={value}")]
            fetch = ["source", "--download-only", "--tar-only", "--only-source", wanted]
            for step in (["update"], fetch):
                result = process.run([*apt, *step], cwd=state)
                if result.code:
                    raise NotOfferedError(
                        f"apt could not get {wanted}:\n{result.complaint(3)}", _USE_GIT
                    )
            if not (state / self.package.file).exists():
                raise NotOfferedError(f"Debian no longer has {self.package.file}.", _USE_GIT)
            (state / self.package.file).replace(path)
