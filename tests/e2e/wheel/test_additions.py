"""What our wheel has beyond Google's: kept tensors, the weight cache, `about` and the swap."""

import importlib
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from litesmith.system import resources
from tests.support import builds, graphs, wheels


def answers(module, model, *inner, **options):
    interpreter = module.Interpreter(model_path=model, **options)
    interpreter.allocate_tensors()
    given = interpreter.get_input_details()[0]
    values = np.random.default_rng(0).uniform(-99, 99, given["shape"])
    interpreter.set_tensor(given["index"], values.astype(given["dtype"]))
    interpreter.invoke()
    indices = (interpreter.get_output_details()[0]["index"], *inner)
    return [interpreter.get_tensor(index).tolist() for index in indices]


def test_a_kept_tensor_has_googles_values(ours, theirs):
    model = resources.EXAMPLE_MODEL
    described = ours.Interpreter(model_path=model)
    index = int(described._get_op_details(0)["outputs"][0])
    plain = theirs.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    options = {"experimental_op_resolver_type": plain, "experimental_preserve_all_tensors": True}
    wanted = answers(theirs, model, index, **options)[1]
    for keep in (index, described._get_tensor_details(index)["name"]):
        np.testing.assert_allclose(
            answers(ours, model, index, keep_tensors=[keep])[1], wanted, atol=1
        )
    with pytest.raises(ValueError, match="data is null"):
        answers(ours, model, index)
    with pytest.raises(ValueError, match="no tensor of the model"):
        answers(ours, model, keep_tensors=["absent"])


def test_a_weight_that_xnnpack_unpacks_for_itself_is_not_kept(ours):
    graph = graphs.Graph()
    given, unpacked = graph.input(shape=(1, 4)), graph.tensor(shape=(1, 4))
    graph.op("DEQUANTIZE", [graph.constant([[1, 2, 3, 4]], "float16")], unpacked, version=3)
    graph.op("ADD", [given, unpacked], graph.output(shape=(1, 4)), graphs.schema.AddOptionsT())
    with pytest.raises(RuntimeError, match="unpacked weight"):
        ours.Interpreter(model_content=graph.bytes(), keep_tensors=[unpacked])


def test_the_weight_cache_survives_a_changed_model_and_a_damaged_file(ours):
    graph, model = graphs.dense(), Path("model.tflite")
    right = answers(ours, graph.save(model))
    assert answers(ours, model, weight_cache="cache é") == right
    (packed,) = Path("cache é").glob("*.xnnpack")
    sound, written = packed.read_bytes(), packed.stat().st_mtime_ns
    assert answers(ours, model, weight_cache="cache é") == right
    assert packed.stat().st_mtime_ns == written

    for damaged in (b"", sound[:-9], sound[:999] + bytes(500) + sound[1499:]):
        packed.write_bytes(damaged)
        assert answers(ours, model, weight_cache="cache é") == right
        assert packed.read_bytes() != damaged
    graph.model.buffers[2].data = graph.model.buffers[2].data.view("f")[::-1].copy().view("B")
    changed = answers(ours, graph.save(model))
    assert answers(ours, model, weight_cache="cache é") == changed != right
    assert answers(ours, model, weight_cache=model / "not a folder") == changed


def test_about(ours):
    about = importlib.import_module("litesmith_runtime.about")
    assert (about.version(), about.ops()["TANH"]["types"]) == ("0.0.0", None)
    assert about.check_model(resources.EXAMPLE_MODEL) == []
    (reason,) = about.check_model(graphs.one_op("TANH", version=99).bytes())
    assert "version 99 of TANH" in reason


def test_the_wheel_takes_a_licence_an_author_and_a_home_page(cli, example):
    builds.copy(example, Path("dist"))
    own = '[package.wheel]\nauthor = "Acme é"\nhomepage = "https://acme.test"\nlicence = '
    Path("litesmith.toml").write_text(f'{own}"mit"', encoding="utf-8")
    assert cli("package", "wheel").code == 0
    (wheel,) = Path("dist/packages").iterdir()
    text = zipfile.ZipFile(wheel).read("litesmith_runtime-0.0.0.dist-info/METADATA").decode()
    lines = {
        "License-Expression: MIT",
        "Author: Acme é",
        "Project-URL: Homepage, https://acme.test",
    }
    assert lines <= {*text.splitlines()}
    assert wheels.module("twine", "check", "--strict", wheel).returncode == 0
    Path("litesmith.toml").write_text(f'{own}"ours"', encoding="utf-8")
    assert "SPDX" in cli("package", "wheel").err


def test_the_swap_satisfies_pip_and_answers_both_imports(cli, example):
    builds.copy(example, Path("dist"))
    assert cli("package", "wheel", "swap").code == 0
    python = wheels.clean_environment(sys.executable, "numpy")
    wanted = ["--no-index", "--find-links=dist/packages", "tflite-runtime", "ai-edge-litert>=2"]
    assert wheels.module("pip", "--python", python, "install", *wanted).returncode == 0
    code = (
        "import tflite_runtime.interpreter as old; from ai_edge_litert.interpreter import *; "
        "from ai_edge_litert.compiled_model import CompiledModel; "
        "print(old.Interpreter is Interpreter, Interpreter.__module__, CompiledModel.__module__)"
    )
    said = subprocess.check_output([python, "-c", code], text=True)
    assert said.split() == [
        "True",
        "litesmith_runtime.interpreter",
        "litesmith_runtime.compiled_model",
    ]
    off = os.environ | {"LITESMITH_SWAP": "0"}
    assert subprocess.run(
        [python, "-c", code], env=off, capture_output=True, check=False
    ).returncode
