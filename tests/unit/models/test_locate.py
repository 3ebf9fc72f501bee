import shutil
import subprocess
import sys
import sysconfig
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from litesmith.core import catalog
from litesmith.models import locate
from litesmith.system.errors import InputError
from tests.support import graphs
from tests.support.archives import zipped

MODEL = graphs.one_op("TANH")


def found(*names):
    return [Path(model.path).as_posix() for model in locate.load(names, catalog.pinned())]


def test_folders_and_globs_are_expanded_and_each_model_is_read_once():
    for name in ("mes modèles [v2]/a.tflite", "mes modèles [v2]/sub/B.TFLITE"):
        MODEL.save(Path(name))
    Path("mes modèles [v2]/._a.tflite").write_bytes(b"\0\5\x16\7")
    Path("mes modèles [v2]/notes.txt").touch()
    both = ["mes modèles [v2]/a.tflite", "mes modèles [v2]/sub/B.TFLITE"]
    assert found("mes modèles [v2]") == both
    assert found("mes modèles [v2]/a*.tflite", "mes modèles [v2]") == both


def test_a_mediapipe_bundle_gives_its_models_and_those_of_bundles_in_it():
    inner = zipped({"hand.tflite": MODEL.bytes()}, zipfile.ZIP_STORED)
    outer = zipped({"palm.tflite": MODEL.bytes(), "more.task": b"\0\0" + inner, "x.pb": b""})
    Path("g.task").write_bytes(b"\0\0" + outer)
    assert found("g.task") == ["g.task/palm.tflite", "g.task/more.task/hand.tflite"]


def test_a_bundles_models_need_no_suffix():
    members = {"TF_LITE_PREFILL_DECODE": MODEL.bytes(), "TOKENIZER_MODEL": b"pieces"}
    Path("llm.task").write_bytes(b"\0\0\0\0" + zipped(members))
    assert found("llm.task") == ["llm.task/TF_LITE_PREFILL_DECODE"]


@pytest.mark.parametrize("name", [".", "**/*.tflite", "**"])
def test_a_builds_own_copies_are_not_the_users_models(name):
    for path in ("proof/mine.tflite", "dist/linux-x86_64/proof/1.tflite"):
        MODEL.save(Path(path))
    Path("dist/linux-x86_64/proof/cases.json").write_text("[]")
    assert found(name) == ["proof/mine.tflite"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_links_are_followed_and_none_is_passed_over_in_silence(capsys):
    MODEL.save(Path("elsewhere/a.tflite"))
    Path("models").mkdir()
    for name, destination in (("shared", "../elsewhere"), ("loop", "."), ("more", "../gone")):
        Path("models", name).symlink_to(destination)
    assert found("models") == ["models/shared/a.tflite"]
    assert "models/more is a link to nothing" in capsys.readouterr().err
    Path("models/b.tflite").symlink_to("gone.tflite")
    with pytest.raises(InputError, match=r"b\.tflite is a link to gone\.tflite"):
        found("models")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.tflite", "There is no model at"),
        ("*.nothing", "No file matches"),
        ("empty", "has no .tflite"),
        ("m.keras", "as Keras and PyTorch files are"),
    ],
)
def test_nothing_to_read_is_an_error(name, message):
    Path("empty").mkdir()
    Path("m.keras").write_bytes(zipped({"config.json": b"{}"}))
    with pytest.raises(InputError, match=message):
        found(name)


def test_the_weights_of_a_model_over_2_gb_are_not_read(cli):
    graph = graphs.one_op("TANH")
    graph.model.buffers.append(graphs.schema.BufferT(offset=4096, size=2**31))
    with graph.save(Path("huge.tflite")).open("r+b") as stream:
        stream.truncate(4096 + 2**31)
    tracemalloc.start()
    code = cli("inspect", "huge.tflite").code
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    Path("huge.tflite").unlink()
    assert code == 0
    assert peak < 50_000_000


def litertlm(*sections):
    """A bundle from LiteRT-LM's own builder, with a section for each kind and file."""
    words = [
        word
        for kind, path in sections
        for word in (kind, "--path", path, "--model_type", "embedder")
    ]
    builder = shutil.which("litert-lm-builder", path=sysconfig.get_path("scripts"))
    subprocess.run([builder, *words, "output", "--path", "llm.litertlm"], check=True)
    return Path("llm.litertlm")


def test_a_litertlm_bundle_gives_its_models_and_says_when_it_is_cut_off():
    other = graphs.one_op("NEG").save(Path("b.bin"))
    bundle = litertlm(("tflite_model", MODEL.save(Path("a.bin"))), ("tflite_model", other))
    models = locate.load(["*.litertlm"], catalog.pinned())
    assert [bytes(model.data) for model in models] == [MODEL.bytes(), other.read_bytes()]
    assert Path(models[1].path) == bundle / "section-1.tflite"
    Path("cut.litertlm").write_bytes(bundle.read_bytes()[:20_000])
    with pytest.raises(InputError, match="is cut off"):
        found("cut.litertlm")


def test_a_litertlm_bundle_with_weights_of_its_own_is_refused():
    model = MODEL.save(Path("a.bin"))
    with pytest.raises(InputError, match="keeps its weights apart"):
        found(litertlm(("tflite_model", model), ("tflite_weights", model)))
