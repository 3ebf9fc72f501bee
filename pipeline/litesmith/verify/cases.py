"""A build's `proof/` folder, never packaged: models, their inputs and the reference's outputs."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from litesmith.core.manifest import PROOF_LISTING
from litesmith.system import documents, files

SUITE_NUMBER = 0
"""The number of the conformance suite's case. Models count from 1."""


class Case(msgspec.Struct, frozen=True):
    """One model of a proof, and what is known about comparing its outputs."""

    model: str
    number: int
    nodes: int
    runnable: bool = True
    reference: str | None = None
    reference_arch: str = ""
    note: str = ""
    """Why the model is not run, not compared, or not compared op by op."""
    rounds: bool = False
    """It computes in low precision somewhere, so its outputs depend on the kernels chosen."""
    float16_inference: bool = False
    """Its metadata lets XNNPACK compute in half precision."""
    ranked: tuple[str, ...] = ()
    """Outputs whose order follows scores, and so jumps when a score is rounded differently."""
    reference_has_xnnpack: bool = False
    """The reference was run with XNNPACK, which may have taken none of the main graph."""
    expects_xnnpack: bool = False
    xnnpack_nodes: int = 0
    """How many nodes XNNPACK takes in the reference, at least."""
    has_trace: bool = False
    """The reference gives its inner tensors. Unless they are too large, they are in the folder."""
    by_arithmetic: bool = False
    """The reference gives no outputs to go by, and arithmetic defines all its ops."""
    reference_faults: tuple[str, ...] = ()
    """Where the reference contradicts itself, or refuses what it should run."""
    has_resized_calls: bool = False
    """It has a second set of inputs and outputs, with other sizes for its dynamic axes."""
    is_resized: bool = False
    """This copy of the case stands for that second set."""
    accepted: str = ""
    """The settings' reason to accept a difference from the reference."""
    kept: dict[str, int] = {}
    """The indices of the main graph's tensors that the build keeps, by their names."""
    main_signatures: tuple[str, ...] = ()
    """The keys of the calls that run the main graph, if it keeps any."""
    external_delegates: dict[str, tuple[str, ...]] = {}
    """The external delegates to prove it on, by name: each one's library, then keys and values."""
    needs_external_delegate: bool = False
    was_killed: bool = False
    """The reference was killed from outside, so the model itself may be fine."""
    made_from: str = ""
    """A digest of all that went into recording it."""
    digest: str = ""
    """A digest of its files."""

    def file(self, kind: str) -> str:
        """The name of one of this case's files in the proof folder."""
        # Numbered, because a model's own name may not be valid on the machine that verifies.
        if self.is_resized and kind not in ("tflite", "ops"):
            return f"{self.number}.resized_{kind}"
        return f"{self.number}.{kind}"

    def files_in(self, folder: Path) -> list[Path]:
        """All of this case's files in a proof folder."""
        return sorted(folder.glob(f"{self.number}.*"))

    def resized(self) -> "Case":
        """The same case, for its calls with other sizes."""
        return msgspec.structs.replace(self, is_resized=True)


def write(folder: Path, cases: Sequence[Case]) -> None:
    """Lists the cases that have been recorded in a folder."""
    files.write(folder / PROOF_LISTING, documents.to_json(cases))


def read(folder: Path) -> list[Case]:
    """The cases of a proof's models, but for those that the runtime cannot run by itself."""
    models = (case for case in read_all(folder) if case.number != SUITE_NUMBER)
    return [case for case in models if not case.needs_external_delegate]


def suite(folder: Path) -> Case | None:
    """The case of the conformance suite, if a proof has it."""
    return next((case for case in read_all(folder) if case.number == SUITE_NUMBER), None)


def read_all(folder: Path) -> list[Case]:
    path = folder / PROOF_LISTING
    return documents.convert(documents.read_json(path), list[Case], path)
