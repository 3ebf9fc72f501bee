from pathlib import Path

import numpy as np
import pytest

from litesmith.core import catalog
from litesmith.core.settings import ModelProof
from litesmith.models import locate
from litesmith.system.errors import InputError
from litesmith.verify.recording import samples
from tests.support import graphs

CLIP, GAIN = np.ones((1, 9), "float32"), np.ones(1, "float32")


def given(model="m.tflite", **entry):
    graph = graphs.Graph()
    graph.op(
        "MUL", [graph.input((1, 1), shapeSignature=[1, -1]), graph.input((1,))], graph.output()
    )
    models = locate.load([graph.save(Path("models/m.tflite"))], catalog.pinned())
    (loaded,) = samples.load([ModelProof(model, **entry)], models)
    return loaded


@pytest.mark.parametrize("path", ["in put/a.NPZ", "in put", "in put/*"])
def test_a_file_a_folder_or_a_glob_gives_inputs_and_their_sizes(path):
    Path("in put").mkdir()
    with Path("in put/a.NPZ").open("wb") as stream:
        np.savez(stream, t1=GAIN.astype(">f4"), t0=CLIP)
    loaded = given("Models/M.tflite", samples=(path,))
    assert [a.tobytes() for a in loaded.samples[0].tensors.values()] == [
        CLIP.tobytes(),
        GAIN.tobytes(),
    ]
    assert loaded.shapes == {"": {"0": (1, 9), "1": (1,)}}


@pytest.mark.parametrize(
    ("arrays", "cause", "remedy"),
    [
        ({"t0": CLIP}, "lacks an input", "'t1' float32[1]"),
        ({"t0": CLIP, "gain": GAIN}, "no input 'gain'", "'t0' float32[1, -1], 't1' float32[1]"),
        ({"t0": CLIP[0], "t1": GAIN}, "is [9], and the model takes [1, -1]", "Correct it"),
        ({"t0": CLIP, "t1": np.ones(1)}, "is float64, and the model takes float32", "Convert"),
        ({"t0": CLIP, "t1": np.array([{}])}, "not a whole .npy", "Python objects"),
    ],
)
def test_a_wrong_sample_is_refused_with_what_was_expected(arrays, cause, remedy):
    np.savez("a.npz", **arrays)
    with pytest.raises(InputError) as error:
        given(samples=("a.npz",))
    assert cause in error.value.cause
    assert remedy in error.value.remedy


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"model": "n.tflite"}, "not a model of this build"),
        ({"samples": ("absent.npy",)}, "no sample at"),
        ({"samples": ("one.npy",)}, "has one array, and the model has 2 inputs"),
        ({"samples": ("cut.npy",)}, "not a whole"),
        ({"shapes": {"t0": (2, 9)}}, r"is \[2, 9\], and the model takes"),
        ({"shapes": {"t0": (1, 10**9)}}, "over 100,000,000 elements"),
        ({"shapes": {"t0": (1, 9)}, "signature": "serve"}, "has no signatures"),
    ],
)
def test_a_wrong_entry_is_refused(entry, cause):
    np.save("one.npy", CLIP)
    Path("cut.npy").write_bytes(Path("one.npy").read_bytes()[:-4])
    with pytest.raises(InputError, match=cause):
        given(**entry)


def test_samples_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(samples, "MAX_BYTES", 100)
    np.savez_compressed("a.npz", t0=np.zeros((1, 1000), "float32"), t1=GAIN)
    with pytest.raises(InputError, match="samples are over"):
        given(samples=("a.npz",))
