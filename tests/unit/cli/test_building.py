from pathlib import Path

import pytest

from litesmith.core import targets
from litesmith.system import files, resources
from tests.support import graphs

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.mark.parametrize(
    ("graph", "op", "way_out"),
    [
        (graphs.one_op("FlexErf", custom=True), "FlexErf", "TFLITE_BUILTINS"),
        (graphs.one_op("Mystery", custom=True), "custom op Mystery", "[custom-ops]"),
        (graphs.one_op("TANH", version=99), "version 99 of TANH", "--tfpath"),
        (graphs.one_op("STABLEHLO_SORT"), "STABLEHLO_SORT", "no kernel"),
    ],
    ids=["flex", "custom", "too new", "no kernel"],
)
def test_a_model_that_cannot_run_is_refused_before_any_work(cli, empty_cache, graph, op, way_out):
    result = cli("build", "--model", graph.save(Path("my model.tflite")))
    assert result.code == 1
    assert all(text in result.err for text in ("my model.tflite", op, way_out))
    assert not empty_cache.root.exists()


def test_a_weight_that_xnnpack_unpacks_cannot_be_kept(cli):
    graph = graphs.Graph()
    weight = graph.op("DEQUANTIZE", [graph.constant([[1, 2, 3, 4]], "float16")], graph.tensor())
    given = graph.op("DEQUANTIZE", [graph.input(kind="float16")], graph.tensor())
    graph.op("ADD", [given, weight], graph.output())
    model = graph.save(Path("model.tflite"))
    Path("litesmith.toml").write_text(f'keep-tensors = "t{given}"')
    assert cli("plan", "--model", model).code == 0
    Path("litesmith.toml").write_text(f'keep-tensors = "t{weight}"')
    assert "a weight that XNNPACK unpacks" in cli("plan", "--model", model).err
    assert cli("plan", "--model", model, "--no-xnnpack").code == 0


def test_the_plan_names_ops_and_folders(cli):
    plan = cli("plan", "--json", "--model", resources.EXAMPLE_MODEL, "--out", "o").json()
    assert plan["ops"] == ["CONV_2D", "FULLY_CONNECTED", "SOFTMAX"]
    assert [build["folder"] for build in plan["builds"]] == [str(Path("o", targets.host().name))]


def test_full_sets_the_settings_models_aside(cli):
    Path("litesmith.toml").write_text('models = ["absent.tflite"]')
    assert cli("plan").code == 2
    assert cli("plan", "--full", "--json").json()["ops"] is None
    assert cli("plan", "--full", "--model", "x").code == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build", "--target", "linux-x86-65"], "Did you mean 'linux-x86_64'"),
        (["build", "--delegate", "tpu"], "'tpu'"),
        (["build", "--jobs", "0"], "above 0"),
        (["build", "--sources", "absent.tar.gz"], "no source bundle"),
        (["build", "--tfpath", "."], "not a TensorFlow checkout"),
        (["verify"], "There is no build in dist"),
        ([], "required"),
    ],
)
def test_bad_usage_exits_2(cli, arguments, message):
    result = cli(*arguments)
    assert result.code == 2
    assert message in result.err


def test_a_folder_with_the_users_own_files_is_not_replaced(cli):
    notes = Path("dist", targets.host().name, "lib", "notes.txt")
    files.put(notes, b"mine")
    result = cli("build")
    assert (result.code, notes.read_bytes()) == (2, b"mine")
    assert "lib/notes.txt" in result.err


def test_the_single_dash_flags_of_the_unity_script(cli):
    plan = cli("plan", "-macos", "-windows", "-linux", "-ios", "-android", "-xnnpack", "--json")
    builds = {build["target"]: build["delegates"] for build in plan.json()["builds"]}
    assert builds == {
        "macos-universal2": ["metal"],
        "windows-x86_64": [],
        "linux-x86_64": ["gpu"],
        "linux-aarch64": [],
        "ios-arm64": ["coreml", "metal"],
        **{
            f"android-{abi}": ["gpu", "nnapi"]
            for abi in ("arm64-v8a", "armeabi-v7a", "x86", "x86_64")
        },
    }


def test_each_target_gets_the_arm_nn_backends_that_it_can_have(cli):
    Path("litesmith.toml").write_text(
        'delegates = "armnn"\n[ArmNN]\nBackends = ["cpuref", " GpuAcc "]\nSample_Backend = true\n'
        "skip-models = 'm\\lstm.tflite'"
    )
    chosen = ("linux-x86_64", "android-arm64-v8a", "windows-x86_64")
    x86, android, windows = cli("plan", "--json", *(f"--target={n}" for n in chosen)).json()[
        "builds"
    ]
    assert (x86["armnn"]["backends"], windows["armnn"]) == (["CpuRef"], None)
    assert android["armnn"] == {
        "backends": ["GpuAcc", "CpuRef"],
        "delegate": True,
        "parser": False,
        "sample_backend": True,
        "unit_tests": False,
        "skip_models": ["lstm.tflite"],
    }


@pytest.mark.parametrize(
    ("target", "table", "message"),
    [
        ("linux-armv7", "", "cannot be built for linux-armv7"),
        ("linux-aarch64", 'backends = ["CpuAc"]', "Did you mean 'CpuAcc'"),
        ("linux-aarch64", "backends = []", "none for linux-aarch64"),
        ("linux-x86_64", 'backends = ["CpuAcc"]', "Add CpuRef"),
        ("linux-aarch64", 'backends = ["CpuAcc"]\nunit-tests = true', "need CpuRef"),
        ("linux-aarch64", 'checkout = "a"\nrevision = "b"', "not both"),
        ("linux-aarch64", 'revision = "--upload-pack=x"', "revision"),
        ("linux-aarch64", 'checkout = "."', "not a checkout of armnn"),
        ("linux-aarch64", 'compute-library-checkout = "."', "no filelist.json"),
    ],
)
def test_wrong_arm_nn_settings_are_refused_before_any_download(cli, target, table, message):
    Path("litesmith.toml").write_text(f"[armnn]\n{table}")
    result = cli("build", "--delegate", "armnn", "--target", target)
    assert (result.code, message in result.err) == (2, True), result.err
    assert "Downloading" not in result.err


@pytest.mark.parametrize(
    "arguments",
    [
        *(["plan", flag, ""] for flag in ("--model", "--ops", "--out", "--config")),
        *([command, " "] for command in ("inspect", "audit", "bench", "flex-ops")),
    ],
)
def test_an_empty_path_is_refused(cli, arguments):
    graphs.one_op("TANH").save(Path("nearby.tflite"))
    result = cli(*arguments)
    assert (result.code, "it is empty" in result.err) == (2, True)


def test_a_glob_takes_the_models_and_op_files_among_unitys_other_files(cli):
    graphs.one_op("TANH").save(Path("Models/first.tflite"))
    graphs.one_op("ABS").save(Path("Models/second.bytes"))
    files.put(Path("Models/labels/english.txt"), b"cat")
    for op in ("COS", "SIN"):
        model = graphs.one_op(op).save(Path(f"{op}.tflite"))
        assert cli("inspect", model, "--write-ops", f"Ops/{op}.toml").code == 0
    for path in [*Path().glob("*/*")]:
        Path(f"{path}.meta").write_text("fileFormatVersion: 2")
    for models in ("Models/*", "Models"):
        Path("litesmith.toml").write_text(f'models = ["{models}"]\nops = ["Ops/*"]')
        assert cli("plan", "--json").json()["ops"] == ["ABS", "COS", "SIN", "TANH"]


def test_a_damaged_file_with_the_suffix_that_a_glob_names_is_not_passed_over(cli):
    graphs.one_op("ABS").save(Path("good.bytes"))
    Path("bad.bytes").write_text("version https://git-lfs")
    assert "bad.bytes is a Git LFS pointer" in cli("plan", "--model", "*.bytes").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cpu", "x86-64-v9"], "Unknown CPU"),
        (["--cpu", "x86-64-v2", "--cpu", "x86-64-v3"], "one for each family"),
        (["--cpu", "x86-64-v3", "--newest-cpu", "x86-64-v2"], "older than x86-64-v3"),
        (["--cpu", "cortex-a76", "--no-xnnpack"], "Leave out --cpu"),
    ],
)
def test_cpus_that_cannot_be_served_are_refused(cli, flags, message):
    result = cli("plan", "--target", "linux-x86_64", *flags)
    assert result.code == 2
    assert message in result.err
