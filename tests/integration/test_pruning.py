"""The pruning rules, checked against XNNPACK's real source for CPUs that cannot be run here."""

import re
import subprocess

import pytest

from litesmith import toolchain
from litesmith.compile.objects import flags, recipe
from litesmith.compile.tailoring import pruning, tailor
from litesmith.core import catalog, opset, targets
from litesmith.core.opset import OpSet, OpUse
from litesmith.core.plan import Features
from litesmith.platforms.drivers import zig
from litesmith.system import resources

X86 = targets.named("linux-x86_64").slices[0]


def support(float16_inference=False, **ops):
    uses = {name: OpUse(1, frozenset(types.split())) for name, types in ops.items()}
    return opset.runtime_ops(catalog.pinned(), OpSet(uses, {}, float16_inference))


def configs(trees):
    sources = trees["xnnpack"].path.glob("src/configs/*.c")
    names = {name for path in sources for name in re.findall(r"INIT_ONCE\((\w+)", path.read_text())}
    return names - {"hardware"}


def kernels(trees, tmp_path, ops, config):
    """The microkernels that one config file refers to, once the real compiler has seen it."""
    root = trees["xnnpack"].path
    text = (root / "src" / "configs" / f"{config}-config.c").read_text()
    (tmp_path / "config.c").write_text(
        tailor.without_configs(text, pruning.Needs(ops)) if ops else text
    )
    switches = flags.xnnpack_switches(
        root, recipe.select(recipe.load().xnnpack_disabled, recipe.traits_of(X86, Features()))
    )
    includes = [
        root,
        root / "include",
        resources.BINDINGS / "c",
        *(trees[n].path / "include" for n in ("pthreadpool", "cpuinfo")),
    ]
    command = [
        toolchain.find().zig,
        "cc",
        *zig.target_options(X86),
        "-Os",
        "-w",
        "-DXNN_LOG_LEVEL=0",
        *switches,
    ]
    command += [*(f"-I{folder}" for folder in includes), "-S", "config.c", "-o", "config.s"]
    subprocess.run(command, cwd=tmp_path, check=True)
    return {*re.findall(r"\bxnn_\w+_ukernel\w+", (tmp_path / "config.s").read_text())}


@pytest.mark.parametrize(
    ("types", "wanted", "cpus", "unwanted"),
    [
        ("int8 int32", r"xnn_qs8_qc8w_i?gemm", ["avx512vnni", "avxvnni", "avx512amx"], "xnn_f32"),
        ("float32", r"xnn_f32_i?gemm", ["avx512f", "fma3", "sse"], "xnn_qs8"),
        ("float32 int8", r"xnn_qd8_f32_qc8w_i?gemm", ["avx512vnni", "avxvnni"], "xnn_qu8"),
    ],
)
def test_every_cpus_kernels_are_kept(trees, tmp_path, types, wanted, cpus, unwanted):
    full = {name for name in kernels(trees, tmp_path, None, "gemm") if re.match(wanted, name)}
    kept = kernels(trees, tmp_path, support(CONV_2D=types), "gemm")
    assert full <= kept
    assert all(any(cpu in name for name in full) for cpu in cpus)
    assert not any(re.match(rf"{unwanted}_i?gemm", name) for name in kept)


def test_hybrid_ops_keep_the_unsigned_path_that_only_vnni_takes():
    needs = pruning.Needs(support(FULLY_CONNECTED="float32 int8"))
    assert all(map(needs.config, ("qdu8_f32_qc8w_gemm", "f32_to_qu8_cvt", "qu8_rsum")))
    apart = pruning.Needs(support(FULLY_CONNECTED="float32", CONV_2D="int8"))
    assert not any(map(apart.config, ("qdu8_f32_qc8w_gemm", "f32_to_qu8_cvt")))


def test_half_precision_is_kept_only_for_models_that_can_use_it():
    weights_only = {"CONV_2D": "float32", "DEQUANTIZE": "float16 float32"}
    assert not pruning.Needs(support(**weights_only)).config("f16_gemm")
    hinted = pruning.Needs(support(float16_inference=True, **weights_only))
    assert all(map(hinted.config, ("f16_gemm", "f16_dwconv", "f32_to_f16_cvt")))


def test_sparse_weights_keep_the_sparse_kernels():
    assert not pruning.Needs(support(CONV_2D="float32")).config("f32_spmm")
    assert pruning.Needs(support(CONV_2D="float32", DENSIFY="float32")).config("f32_spmm")


def test_the_rules_account_for_every_config(trees):
    """A new config in a new pin fails here, until someone has decided when it is needed."""
    every_type = " ".join(catalog.pinned().type_names.values())
    ops = opset.runtime_ops(catalog.pinned())
    uses = {name: OpUse(1, frozenset(every_type.split())) for name in ops.builtin | ops.custom}
    needs = pruning.Needs(opset.runtime_ops(catalog.pinned(), OpSet(uses, uses)))
    unreachable = {name for name in configs(trees) if not needs.config(name)}
    # TFLite has no op that the delegate turns into these.
    families = {pruning.rules().split(name)[1] for name in unreachable - pruning.rules().also.never}
    assert families == {"cmul", "log", "rminmax", "rndz", "vcopysign"}


def test_the_rules_have_every_op_that_the_delegate_takes(trees):
    source = (trees["tensorflow"].path / tailor.DELEGATE).read_text()
    visit = source.partition("static TfLiteStatus VisitNode(")[2].partition("static TfLiteStatus")[
        0
    ]
    taken = {name.upper() for name in re.findall(r"case kTfLiteBuiltin(\w+):", visit)} - {"CUSTOM"}
    assert taken == {name.replace("_", "") for name in pruning.rules().families if name.isupper()}


@pytest.mark.parametrize(
    "rewrite", ["rewrite_dequant_bmm", "simplify_binary_neg", "binary_const_noop"]
)
def test_rewrites_that_the_rules_leave_out_are_still_switched_off(trees, rewrite):
    """Each turns an op into another family's. A pin that calls one needs a new rule."""
    code = "".join(path.read_text() for path in trees["xnnpack"].path.glob("src/*.c"))
    assert re.sub(r"//.*", "", code).count(f"_{rewrite}(") == 1


@pytest.mark.parametrize(
    ("ops", "kept", "dropped"),
    [
        (
            {"CONV_2D": "int8 int32"},
            ["convolution2d_nhwc_qs8_qc8w", "fully_connected_nc_qs8", "softmax_nc_f32"],
            ["convolution2d_nhwc_f32", "deconvolution2d_nhwc_qs8", "fully_connected_nc_qs8_qc4w"],
        ),
        (
            {"FULLY_CONNECTED": "float32 int4"},
            ["fully_connected_nc_f32_f16", "fully_connected_nc_qd8_f32_qb4w_f16_scales"],
            ["fully_connected_nc_qu8", "convolution2d_nhwc_f32", "batch_matrix_multiply_nc_f32"],
        ),
        ({"CONV_2D": "float32", "DENSIFY": "float32"}, ["convolution2d_nchw_f32"], []),
    ],
)
def test_operators_follow_the_ops_and_their_types(ops, kept, dropped):
    needs = pruning.Needs(support(**ops))
    assert [name for name in (*kept, *dropped) if needs.operator(name)] == kept
