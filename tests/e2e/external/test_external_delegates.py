"""A model with a vendor's op, from the settings to an app, on a real plug-in."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from litesmith.core import manifest
from litesmith.publish import notes
from litesmith.system.cache import Cache
from tests.support import builds, graphs, origins, plugins

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The board is this machine")

# The library holds this name, so the tests share one build of it.
LIBRARY = "libtoy_npu.so.1"
ANSWER = "6 20 42 72"
SETTINGS = f"""
models = ["npu.tflite"]

[external-delegates.toy]
library = "{LIBRARY}"
ops = ["{plugins.OP}"]
"""
ORIGINAL = """
[[proof]]
model = "npu.tflite"
original = "plain.tflite"
"""


@pytest.fixture
def plugin(need, trees):
    """Compiled against upstream's headers as they are before our patches."""
    Path("vendor").mkdir()
    headers = origins.pristine(Cache.default(), "tensorflow")
    return plugins.compile_accelerator(need, headers, Path("vendor", LIBRARY).resolve())


@pytest.fixture
def installed(plugin, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(plugin.parent))


def build(cli, settings=SETTINGS + ORIGINAL):
    plugins.model(compiled=True).save(Path("npu.tflite"))
    plugins.model(compiled=False).save(Path("plain.tflite"))
    Path("litesmith.toml").write_text(settings)
    return cli("build")


def built():
    return manifest.built_folders(Path("dist"))[0].resolve()


def outcomes():
    proofs = manifest.read(built()).proofs
    return {(proof.backend, run.model): run.outcome for proof in proofs for run in proof.runs}


def test_without_the_plug_in_the_rest_is_proved_and_the_whole_is_not(cli):
    result = build(cli)
    assert result.code == 0, result.err
    assert outcomes() == {
        (None, f"npu.tflite without {plugins.OP}"): "agrees",
        ("toy", "npu.tflite"): "not run",
    }
    assert all(
        words in result.out for words in ("Not run: npu.tflite", LIBRARY, "litesmith device")
    )
    ops = manifest.read(built()).ops
    assert ([*ops.builtin], ops.external) == (["ADD", "MUL"], {plugins.OP: LIBRARY})
    assert "`npu.tflite` on linux" in notes.text("", [], [manifest.read(built())])
    assert "toy was not run" in cli("verify", "--require-run").err
    for against in ([], ["--against", "dist"], ["--against", builds.library(built())]):
        shown = cli("inspect", "--json", *against).json()["models"][0]
        assert (shown["problems"], shown["external_delegates"]) == ([], [LIBRARY])
    assert f"It needs the delegate in {LIBRARY}" in cli("inspect").out


def test_a_board_with_the_plug_in_proves_the_whole(cli, plugin, board):
    on_board = board.home / LIBRARY
    assert build(cli, SETTINGS.replace(LIBRARY, str(on_board)) + ORIGINAL).code == 0
    assert "gives no delegate here" in cli("device", *board.flags(), "--require-run").err
    shutil.copy(plugin, on_board)
    result = cli("device", *board.flags(), "--require-run")
    assert result.code == 0, result.err
    proof = manifest.read(built()).proofs[-1]
    (run,) = proof.runs
    assert (proof.backend, proof.evidence, proof.device.connection) == ("toy", "ran", "ssh")
    assert (run.outcome, run.delegated, run.on_cpu) == ("agrees", 1, ("ADD", "MUL"))
    assert "npu.tflite" not in notes.text("", [], [manifest.read(built())])
    assert cli("package", "c").code == 0


@pytest.mark.usefixtures("installed")
def test_a_plug_in_that_is_wrong_fails_and_one_with_no_judge_does_not_pass(cli):
    result = build(cli, SETTINGS + 'options = { bias = "3" }' + ORIGINAL)
    assert (result.code, "is off by" in result.err) == (1, True)
    assert "`original`" in build(cli, SETTINGS).out
    assert outcomes()["toy", "npu.tflite"] == "not compared"
    assert "No toy NPU" in build(cli, SETTINGS + 'options = { device = "none" }').out


@pytest.mark.usefixtures("installed")
@pytest.mark.slow
def test_a_delegate_with_no_ops_of_its_own_is_proved_op_by_op(cli):
    graphs.one_op("NEG").save(Path("neg.tflite"))
    settings = f'models = ["neg.tflite"]\n[external-delegates.toy]\nlibrary = "{LIBRARY}"\n'
    assert build(cli, settings).code == 0
    (run,) = manifest.read(built()).proofs[-1].runs
    assert (run.outcome, run.delegated, run.ops_compared) == ("agrees", 1, 1)
    assert "NEG" in build(cli, settings + 'options = { bias = "0.5" }').err


@pytest.mark.usefixtures("installed")
@pytest.mark.slow
def test_a_model_that_is_all_the_plug_ins_needs_no_op_of_ours(cli):
    graphs.one_op(plugins.OP, custom=True).save(Path("all/npu.tflite"))
    graph = graphs.Graph()
    graph.op("ADD", [graph.input()] * 2, graph.output())
    graph.save(Path("all/plain.tflite"))
    Path("all/litesmith.toml").write_text('out = "../dist"' + SETTINGS + ORIGINAL)
    assert cli("build", "--config", "all/litesmith.toml").code == 0
    stored = manifest.read(built())
    assert (stored.ops.builtin, stored.evidence) == ({}, "ran")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('models = ["npu.tflite"]', "[external-delegates]"),
        (SETTINGS.replace(LIBRARY, "vendor/npu.so"), "absolute path"),
        (SETTINGS.replace("ops =", "opps ="), "Did you mean 'ops'"),
        (SETTINGS + ORIGINAL.replace("plain", "other"), "inputs and outputs of"),
    ],
    ids=["undeclared", "relative", "misspelt", "another original"],
)
def test_mistakes_are_named(cli, settings, words):
    graphs.dense().save(Path("other.tflite"))
    assert words in build(cli, settings).err


@pytest.mark.parametrize("language", ["c", "c++"])
def test_an_app_loads_it_through_the_c_api(cli, need, plugin, language):
    assert build(cli).code == 0
    library, source = builds.library(built()), Path(__file__).with_name("app.c")
    flags = ["-Wall", "-Werror", "-I", built() / "include", f"-Wl,-rpath,{library.parent}"]
    subprocess.run([need("g++"), "-x", language, source, "-x", "none", library, *flags], check=True)

    def app(*words):
        done = subprocess.run(["./a.out", "npu.tflite", *words], capture_output=True, text=True)
        return done.returncode, done.stdout or done.stderr

    assert app(plugin) == (0, ANSWER)
    assert app(plugin, "bias", "1") == (0, "12 30 56 90")
    for words, code, reason in (
        ((), 1, f"Only the delegate in {LIBRARY} runs it"),
        (("absent.so",), 2, "absent.so: cannot open"),
        ((library,), 2, "is not a delegate's plug-in"),
        ((plugin, "device", "none"), 2, "No toy NPU"),
    ):
        assert app(*words)[0] == code
        assert reason in app(*words)[1]


@pytest.mark.usefixtures("installed")
def test_the_wheel_loads_it_and_says_when_it_is_missing(cli):
    assert build(cli).code == cli("package", "wheel").code == 0
    with zipfile.ZipFile(next(Path("dist/packages").glob("*.whl"))) as wheel:
        wheel.extractall()
    program = """
import sys, numpy
from litesmith_runtime.interpreter import Interpreter, load_delegate
it = Interpreter("npu.tflite", experimental_delegates=[*map(load_delegate, sys.argv[1:])])
it.allocate_tensors()
it.set_tensor(0, numpy.float32([[1, 2, 3, 4]]))
it.invoke()
print(*it.get_tensor(it.get_output_details()[0]["index"])[0].astype(int), end="")
"""
    command = [sys.executable, "-c", program]
    assert subprocess.check_output([*command, LIBRARY], text=True) == ANSWER
    assert (
        f"delegate in {LIBRARY}" in subprocess.run(command, capture_output=True, text=True).stderr
    )
