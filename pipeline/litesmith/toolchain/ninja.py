"""Runs compile and link steps through Ninja, in the cache.

An output is named after all that goes into it. So a step that has once succeeded, as the receipt
beside its output shows, never needs to run again, whichever build asks for it, unless the output no
longer has the digest that is in the receipt.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import msgspec

from litesmith.core.targets import Slice
from litesmith.system import console, files, process, seals
from litesmith.system.cache import Cache, note_use
from litesmith.system.errors import BuildError
from litesmith.toolchain import Tool, Toolchain

OUTPUT = "<output>"
"""Stands for the output, in the arguments of tools that do not take `-o`."""

_STATE = "objects/ninja"
_JOURNAL_FIELDS = 5  # Start, end, modification time, output and a hash of the command.
_ERROR_LINES = 20
_MISSING_NAME = re.compile(
    "undefined symbol|file not found|undeclared|unknown type name|incomplete type|no member named"
)
_ZIG_KEEPS = ("o", "h")  # Its outputs, and what each was made from.
_LINK_ENV = {
    "ZIG_VERBOSE_LINK": "1",
    # To keep symbols zig must be given -g, and would then build its libc++ with debug information.
    "CCC_OVERRIDE_OPTIONS": "# +-g0",
    # Asked for a PDB, lld keeps unused code. zig has no flag to say otherwise.
    "_LINK_": "/OPT:REF",
}


@dataclass(frozen=True)
class Step:
    """One run of the compiler or the linker."""

    output: str
    program: Path
    arguments: tuple[str, ...]
    """What follows the program, less the output."""
    header: "Step | None" = None
    """The step that precompiles this one's headers."""
    env: tuple[tuple[str, str], ...] = ()
    """Environment variables for a link. They must be part of its identity."""


class _Receipt(msgspec.Struct, frozen=True):
    sizes: dict[str, int]
    """Of the files that a step made, by their names in its output's folder."""
    printed: str = ""
    digests: dict[str, str] = {}

    @classmethod
    def of(cls, paths: Sequence[Path], printed: str = "") -> "_Receipt":
        sizes = {path.name: path.stat().st_size for path in paths}
        return cls(sizes, printed, {path.name: files.sha256(path) for path in paths})


@dataclass
class Ninja:
    """Names steps and runs them. The caller holds the cache's lock.

    Paths in steps are relative to the cache, so that its location never reaches an output.
    """

    cache: Cache
    toolchain: Toolchain
    jobs: int
    log: Path
    progress: console.Progress
    missing_name_advice: str = ""
    _finished: int = field(default=0, init=False)
    _checked: set[str] = field(default_factory=set, init=False)
    """The outputs that have been found sound since the lock was taken."""
    _has_checked_zig: bool = field(default=False, init=False)

    def relative(self, path: Path) -> str:
        """A path in the cache, as steps name it."""
        return path.relative_to(self.cache.root).as_posix()

    def generated(self, contents: Mapping[str, str | bytes]) -> str:
        """Writes these files to a folder that is named after them, and returns the folder."""
        encoded = {n: c.encode() if isinstance(c, str) else c for n, c in contents.items()}
        key = files.short_digest(*(f"{n}\0{c.decode('latin-1')}" for n, c in encoded.items()))
        path = self.cache.area("generated") / key
        if not _has_content(path, encoded):
            with files.replacing_folder(path) as folder:
                for name, content in encoded.items():
                    files.put(folder / name, content)
        return self.relative(note_use(path))

    def listing(self, inputs: Iterable[str]) -> str:
        """One argument that stands for many, since Windows limits the length of a command."""
        folder = self.generated({"inputs": "\n".join(inputs)})
        return f"@{folder}/inputs"

    def step(
        self,
        target: Slice,
        name: str,
        arguments: Sequence[str],
        header: Step | None = None,
        identity: Sequence[str] | None = None,
        tool: Tool | None = None,
    ) -> Step:
        """Makes a step that runs a tool, by default zig.

        `name` has a `{}` for a digest of `identity`, by default the arguments.
        """
        tool = tool or Tool(self.toolchain.zig, self.toolchain.versions["zig"])
        # Where zig is installed makes no difference to what it makes.
        home = str(self.toolchain.zig.parent)
        words = (word.replace(home, "<zig>") for word in identity or arguments)
        key = files.short_digest(tool.version, *words)
        output = f"objects/{target.name}/{name.replace('{}', key)}"
        return Step(output, tool.path, tuple(arguments), header)

    def path(self, step: Step) -> Path:
        """Where a step's output is."""
        return self.cache.root / step.output

    def run(self, steps: Sequence[Step], *, again: bool = False) -> None:
        """Runs the steps that have not run before, or with `again` all of them."""
        self._write_receipts()  # For what a killed run had finished.
        wanted = [step for step in steps if again or not self._is_done(step)]
        headers = {step.header for step in wanted if step.header}
        wanted += [step for step in headers if not self._is_done(step)]
        if not wanted:
            return
        wanted = list({step.output: step for step in wanted}.values())
        for step in wanted:
            self._receipt(step.output).unlink(missing_ok=True)
            self.path(step).unlink(missing_ok=True)  # It may be half written.
            console.command(self._command(step))
        script = self.cache.root / _STATE / "build.ninja"
        files.write(script, f"builddir = {_STATE}\n" + "".join(map(self._edge, wanted)))

        command = [str(self.toolchain.ninja), "-f", str(script), "-j", str(self.jobs)]
        try:
            self._execute(command, len(wanted))
        finally:
            self._write_receipts()

    def link(self, step: Step, *, again: bool = False) -> str:
        """Runs a link unless it has run before, and returns its command and its map as printed.

        Ninja is left out, because it would mix that text with its own.
        """
        folder = self.path(step).parent
        if again or not self._is_done(step):
            files.remove_tree(folder)
            folder.mkdir(parents=True)
            env = _LINK_ENV | dict(step.env)
            printed = "\n".join(self._execute(self._command(step), 1, **env))
            self._write_receipt(step.output, _Receipt.of([*folder.iterdir()], printed))
        return msgspec.json.decode(self._receipt(step.output).read_bytes(), type=_Receipt).printed

    def zig_folder(self) -> Path:
        """Where zig keeps the C and C++ libraries that it has built. It never checks them."""
        folder = self.cache.area("zig") / "global"
        if not self._has_checked_zig:
            sealed = filter(seals.is_sealed, (folder / name for name in _ZIG_KEEPS))
            if not all(map(seals.is_intact, sealed)):
                files.remove_tree(folder)
        self._has_checked_zig = True
        note_use(folder.parent)
        return folder

    def _execute(self, command: Sequence[str], step_count: int, **more_env: str) -> list[str]:
        """Runs a command with progress and a log, and returns the lines that it printed."""
        total = self._finished + step_count
        printed: list[str] = []

        def on_line(line: str) -> None:
            log.write(line + "\n")
            printed.append(line)
            self.progress(self._finished + len(self._succeeded()), total)

        scratch = self.cache.area("zig") / "scratch"
        files.remove_tree(scratch)  # After an interruption, it may list objects that it lacks.
        env = {
            "CLICOLOR_FORCE": "0",  # Colours would only litter the log.
            "NO_COLOR": "1",
            "ZIG_GLOBAL_CACHE_DIR": str(self.zig_folder()),
            "ZIG_LOCAL_CACHE_DIR": str(scratch),
            **more_env,
        }
        self.log.parent.mkdir(parents=True, exist_ok=True)
        try:
            with self.log.open("a", encoding="utf-8") as log:
                code = process.stream(command, on_line, cwd=self.cache.root, env=env)
        finally:
            for name in _ZIG_KEEPS:
                if (self.zig_folder() / name).is_dir():
                    seals.seal(self.zig_folder() / name)
        files.remove_tree(scratch)  # zig keeps a second copy of every object there.
        if code:
            errors, remedy = _excerpt(printed), f"The full log is {self.log}"
            if self.missing_name_advice and _MISSING_NAME.search(errors):
                remedy = f"{self.missing_name_advice}\n{remedy}"
            raise BuildError(f"Compiling failed:\n{errors}", remedy)
        self._finished = total
        return printed

    def _succeeded(self) -> list[str]:
        """The outputs in Ninja's journal, to which it adds a line for each step that succeeds."""
        if not self._journal.exists():
            return []
        rows = (line.split("\t") for line in self._journal.read_text("utf-8").splitlines())
        return [row[3] for row in rows if len(row) == _JOURNAL_FIELDS]

    def _write_receipts(self) -> None:
        for output in self._succeeded():
            with suppress(FileNotFoundError):
                self._write_receipt(output, _Receipt.of([self.cache.root / output]))
        self._journal.unlink(missing_ok=True)

    def _write_receipt(self, output: str, receipt: _Receipt) -> None:
        files.write(self._receipt(output), msgspec.json.encode(receipt))

    @property
    def _journal(self) -> Path:
        return self.cache.root / _STATE / ".ninja_log"

    def _is_done(self, step: Step) -> bool:
        if step.output in self._checked:
            return True
        path = self._receipt(step.output)
        try:
            stored = msgspec.json.decode(path.read_bytes(), type=_Receipt)
            found = _Receipt.of([path.with_name(name) for name in stored.sizes], stored.printed)
        except (FileNotFoundError, msgspec.DecodeError):
            return False
        if not stored.digests and stored.sizes == found.sizes:  # It is from a cache without any.
            self._write_receipt(step.output, found)
        elif stored != found:
            return False
        note_use(path)
        note_use(path.parent)  # A link has a folder of its own.
        self._checked.add(step.output)
        return True

    def _receipt(self, output: str) -> Path:
        return self.cache.root / f"{output}.done"

    def _command(self, step: Step) -> list[str]:
        words = [word.replace(OUTPUT, step.output) for word in step.arguments]
        if words == list(step.arguments):
            words += ["-o", step.output]
        if step.header:
            words += ["-include-pch", step.header.output]
        return [str(step.program), *words]

    def _edge(self, step: Step) -> str:
        """A step, in Ninja's syntax."""
        command = process.quote(self._command(step)).replace("$", "$$")
        rule = files.short_digest(step.output)
        after = f" || {step.header.output}" if step.header else ""
        return (
            f"rule {rule}\n  command = {command}\n  description = $out\n"
            f"build {step.output}: {rule}{after}\n"
        )


def _has_content(folder: Path, contents: Mapping[str, bytes]) -> bool:
    try:
        return all((folder / name).read_bytes() == content for name, content in contents.items())
    except FileNotFoundError:
        return False


def safe_stem(source: str) -> str:
    """A short file name that needs no escaping in Ninja or in a shell."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", PurePosixPath(source).stem)[:48]


def _excerpt(lines: Sequence[str]) -> str:
    """The lines to show a person: those from the first error on, or else the last."""
    errors = (at for at, line in enumerate(lines) if re.search(r"\berror:", line))
    first = next(errors, max(len(lines) - _ERROR_LINES, 0))
    return "\n".join(line[:300] for line in lines[first : first + _ERROR_LINES])
