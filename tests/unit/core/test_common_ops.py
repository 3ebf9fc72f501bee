"""The built-in op set, `common`."""

from collections import Counter
from pathlib import Path

from litesmith.core import catalog, opfile
from tests.support import graphs

ROOT = Path(__file__).parents[3]


def test_the_manual_has_its_share_of_the_surveyed_models():
    common = opfile.common(catalog.pinned())
    available = {name: use.types for name, use in {**common.builtin, **common.custom}.items()}
    lines = (ROOT / "tests/data/op-survey.tsv").read_text(encoding="utf-8").splitlines()
    counts, fitting = Counter(), Counter()
    for part, *_, listed in (line.split("\t") for line in lines if not line.startswith("#")):
        uses = [use.split(":") for use in listed.split()]
        counts[part] += 1
        fitting[part] += all(
            op in available and {*types.split(",")} - {""} <= available[op] for op, types in uses
        )
    assert fitting["held-back"] >= 0.9 * counts["held-back"]
    manual = (ROOT / "docs/tailoring.md").read_text(encoding="utf-8")
    assert all(f"{fitting[part]} of {counts[part]}" in manual for part in counts)


def planned_ops(cli, *flags):
    return cli("plan", "--json", *flags).json()["ops"]


def test_it_adds_to_the_ops_of_the_models(cli):
    graphs.one_op("SIN").save(Path("app/sine.tflite"))
    Path("app/litesmith.toml").write_text('models = "sine.tflite"\nops = " Common"')
    common = opfile.common(catalog.pinned())
    expected = {"SIN", *common.builtin, *common.custom}
    assert {*planned_ops(cli, "--config", "app/litesmith.toml")} == expected
    assert {*planned_ops(cli, "--model", "app/sine.tflite", "--ops", "common")} == expected


def test_a_file_of_that_name_comes_first(cli):
    model = graphs.one_op("SIN").save(Path("app/sine.tflite"))
    assert cli("inspect", model, "--write-ops", "app/common").code == 0
    Path("app/litesmith.toml").write_text('ops = ["common"]')
    assert [*planned_ops(cli, "--config", "app/litesmith.toml")] == ["SIN"]


def test_inspect_says_which_runtime_a_model_needs(cli):
    Path("own.cc").touch()
    Path("litesmith.toml").write_text('custom-ops.Own = { sources = "own.cc", function = "f" }')
    models = {
        "common": graphs.one_op("TANH"),
        "full": graphs.one_op("SIN"),
        "tailored": graphs.one_op("Own", custom=True),
        None: graphs.one_op("Unknown", custom=True),
    }
    for size, graph in models.items():
        (report,) = cli("inspect", "--json", graph.save(Path("m.tflite"))).json()["models"]
        assert report["size"] == size
    assert "`common` is not enough" in cli("inspect", models["full"].save(Path("m.tflite"))).out
