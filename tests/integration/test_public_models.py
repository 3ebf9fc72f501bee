"""The model tools, on real models with known answers."""

import importlib.metadata
import json
import zipfile
from pathlib import Path

import pytest

from litesmith.core import catalog
from litesmith.models import locate
from litesmith.verify import inputs, reference, tensor_file

FIELDS = (
    "builtin_ops",
    "custom_ops",
    "flex_ops",
    "subgraph_count",
    "signatures",
    "inputs",
    "outputs",
)


def expected(models, name):
    return json.loads((models / "expected" / name).read_text()).items()


def test_inspect_matches_what_is_known(cli, models, listed):
    reports = {Path(r["path"]).stem: r for r in cli("inspect", "--json", models).json()["models"]}
    assert reports.keys() == listed.keys()
    for name, known in listed.items():
        for field in (*FIELDS, "unused_operator_codes"):
            assert reports[name][field] == known[field], (name, field)
        assert bool(reports[name]["problems"]) != known["runs_on_ai_edge_litert_2_4_1"], name


def test_flex_ops_are_found(cli, models):
    for name, pairs in expected(models, "flex_ops.json"):
        assert {op for op, _ in cli("flex-ops", models / name).json()} == {op for op, _ in pairs}


def test_flex_kernel_classes_are_tensorflows(cli, models):
    installed = {d.name: d.version for d in importlib.metadata.distributions()}
    if "2.14.1" not in (installed.get("tensorflow"), installed.get("tensorflow-cpu")):
        pytest.skip("the known classes are TensorFlow 2.14.1's: `nox -s tests-flex` runs this")
    for name, pairs in expected(models, "flex_ops.json"):
        assert cli("flex-ops", models / name).json() == pairs


def test_prepared_models_match_upstreams_and_give_the_same_outputs(cli, models):
    from tests.support import graphs  # Late, because `tests-flex` has no ai-edge-litert.

    for name, known in expected(models, "intermediate_tensors.json"):
        assert cli("prepare-quantization", models / name, name).code == 0
        before, after = (graphs.unpack(p.read_bytes()) for p in (models / name, Path(name)))
        added = [
            (number, index, tensor.name.decode(), tensor.type, [*tensor.shape], tensor.buffer)
            for number, graph in enumerate(after.subgraphs)
            for index, tensor in enumerate(graph.tensors)
            if index >= len(before.subgraphs[number].tensors)
        ]
        assert added == [
            (t["subgraph"], t["index"], t["name"], 0, t["shape"], t["buffer"])
            for t in known["added_tensors"]
        ]
        for op in known["ops"]:
            operator = after.subgraphs[op["subgraph"]].operators[op["op_index"]]
            assert [*operator.intermediates] == op["after"]

        entries = inputs.entry_points(locate.load([name], catalog.pinned())[0])
        tensor_file.write(Path("in"), inputs.calls(entries))
        for model, out in ((models / name, "before"), (Path(name), "after")):
            assert reference.run(model, Path("in"), Path(out), xnnpack=True).code == 0
        assert Path("before").read_bytes() == Path("after").read_bytes()


def test_a_model_with_an_appended_zip_is_still_a_model(cli, models):
    path = models / "mobilenet_v1_025_224_float.tflite"
    assert zipfile.is_zipfile(path)
    assert [report["path"] for report in cli("inspect", "--json", path).json()["models"]] == [
        str(path)
    ]
