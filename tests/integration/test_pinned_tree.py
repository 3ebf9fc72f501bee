"""What is committed, or assumed, about the pinned sources is still true of them."""

import re

import pytest

from litesmith.compile import guards, interface
from litesmith.compile.objects import flags, recipe
from litesmith.core import catalog, targets
from litesmith.models import editing, fields, quantization
from litesmith.sources import pins, registrations

MLIR_LITE = "tensorflow/compiler/mlir/lite"
TABLES = [t for t in vars(fields).values() if getattr(t, "__module__", "") == fields.__name__]
SCALARS = {"uint": "I", "int": "i", "ulong": "Q", "CustomOptionsFormat": "b"}


def read(trees, name):
    return re.sub(r"//.*", "", (trees["tensorflow"].path / name).read_text(encoding="utf-8"))


def table_fields(trees, table):
    schema = read(trees, f"{MLIR_LITE}/schema/schema.fbs")
    body = re.search(rf"table {table} *{{(.*?)}}", schema, re.DOTALL)[1]
    for name, kind in re.findall(r"(\w+) *: *([\w\[\]]+)[^;]*;", body):
        if f"union {kind}" in schema:
            yield f"{name}_type", "B"
        yield name, SCALARS.get(kind, "o")


def test_the_catalog_is_current(trees):
    assert registrations.derive(trees) == catalog.pinned(), "Run `nox -s catalog`."


def test_the_catalog_misses_no_registration(trees):
    source = read(trees, "tensorflow/lite/core/kernels/register.cc")
    assert len(catalog.pinned().builtin) == source.count("AddBuiltin(")


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.__name__)
def test_field_numbers_are_the_schemas(trees, table):
    names = [name.upper() for name, _ in table_fields(trees, table.__name__)]
    assert {field.name: field.value for field in table} == {
        f.name: names.index(f.name) for f in table
    }


@pytest.mark.parametrize("table", ["_MODEL", "SUBGRAPH", "OPERATOR", "SIGNATURE"])
def test_the_tables_that_are_copied_have_the_schemas_layout(trees, table):
    name = {"SUBGRAPH": "SubGraph", "SIGNATURE": "SignatureDef"}.get(
        table, table.strip("_").title()
    )
    assert "".join(code for _, code in table_fields(trees, name)) == getattr(editing, table)


def test_only_lstms_have_intermediates_and_each_variant_five(trees):
    source = read(trees, f"{MLIR_LITE}/tools/optimize/operator_property.cc")
    branches = re.findall(
        r"((?:case BuiltinOperator_\w+:\s*)+)(.*?)(?=case Builtin|\Z)", source, re.S
    )
    ((labels, body),) = (branch for branch in branches if ".intermediates" in branch[1])
    assert tuple(re.findall(r"BuiltinOperator_(\w+)", labels)) == quantization.FUSED_OPS
    variants = re.findall(r"\.intermediates = (\{.*?\});", body, re.DOTALL)
    assert [len(re.findall(r"\{\d+,", text)) for text in variants] == [
        quantization.INTERMEDIATES
    ] * 8


def test_the_interface_has_each_api_and_nothing_of_cxx(trees):
    rules = recipe.load()
    public = interface.read([trees["tensorflow"].path], rules.headers + rules.xnnpack_headers)
    marked = {
        name
        for text in public.headers.values()
        for name in re.findall(r"(?m)^TFL_CAPI_EXPORT[^(;#]*\b(TfLite\w+)\(", text.decode())
    }
    assert {"TfLiteInterpreterResetVariableTensors", "TfLiteXNNPackDelegateCreate"} <= marked
    assert marked <= {*public.functions}
    assert "TfLiteQuantizationClone" not in public.functions
    assert {*guards.rules()} <= {*public.functions}


def test_cpu_flags_come_from_the_sources(trees):
    x86 = targets.named("linux-x86_64").slices[0]
    xnnpack = flags.of_xnnpack(trees["xnnpack"].path, x86)
    for suffix, flag in (("-avx2.c", "-mavx2"), ("-avx512vnni-prfm.c", "-mavx512vnni")):
        assert {flag in value for name, value in xnnpack.items() if name.endswith(suffix)} == {True}
    assert flags.of_ruy(trees["ruy"].path, x86)["ruy/kernel_avx2_fma.cc"] == ["-mavx2", "-mfma"]


def test_the_pin_states_its_trees_version():
    assert pins.load().source[0].version == catalog.pinned().tensorflow
