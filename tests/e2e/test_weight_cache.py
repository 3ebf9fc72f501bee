"""The weight cache changes no output, survives a full disk, and keeps its folder within bounds."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from litesmith.system import resources
from tests.support import builds, graphs
from tests.support.graphs import schema

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the programs are for Linux")

CHANNELS = 16
IMAGE = (1, 4, 4, CHANNELS)
LAYERS = ("dense", "pointwise", "convolution", "depthwise", "transposed")
NUMBERS = ("int8", "int8 by channel", "uint8", "dynamic", "dequantized")
MINUTE, HOUR, DAY = 60, 3600, 86400
MEGABYTE = 1 << 20
HAS_FLOAT16 = sys.platform == "linux" and re.search(
    "avx2|asimdhp", Path("/proc/cpuinfo").read_text()
)
either_cache = pytest.mark.parametrize(
    "cache", [{"folder": "cache"}, {"file": "cache/file"}], ids=["ours", "upstream"]
)


class Layers(graphs.Graph):
    """Seeded layers side by side. Each subgraph is a signature."""

    def __init__(self, seed=0):
        super().__init__()
        self.random = np.random.default_rng(seed)
        self.new_weights()

    def new_weights(self):
        """The layers that follow share one buffer of weights, and one of biases."""
        self._buffers = {}

    def _shared(self, shape, kind, **fields):
        count = int(np.prod(shape))
        if (count, kind) not in self._buffers:
            values = self.random.integers(-127, 127, count).astype(kind)
            self._buffers[count, kind] = self.buffer(values.tobytes())
        index = self.tensor(shape, kind, **fields)
        self.graph.tensors[index].buffer = self._buffers[count, kind]
        return index

    def add(self, layer, numbers, *, batch=1, stride=1, window=(3, 3), **changes):
        """Adds a layer. `changes` are to its scales and zero points."""
        steps = {"strideH": stride, "strideW": stride}
        side = 4 * stride if layer == "transposed" else 4 // stride
        given, result = IMAGE, (1, side, side, CHANNELS)
        shape, axis = (CHANNELS, *window, CHANNELS), 0
        if layer == "dense":
            name, options = "FULLY_CONNECTED", schema.FullyConnectedOptionsT()
            given, result, shape = (batch, CHANNELS), (batch, CHANNELS), (CHANNELS, CHANNELS)
        elif layer == "depthwise":
            name = "DEPTHWISE_CONV_2D"
            options = schema.DepthwiseConv2DOptionsT(depthMultiplier=1, **steps)
            shape, axis = (1, *window, CHANNELS), 3
        elif layer == "transposed":
            name, options = "TRANSPOSE_CONV", schema.TransposeConvOptionsT(**steps)
        else:
            name, options = "CONV_2D", schema.Conv2DOptionsT(**steps)
            shape = (CHANNELS, 1, 1, CHANNELS) if layer == "pointwise" else shape
        given, weights, bias, output = self._tensors(numbers, given, shape, axis, result, changes)
        inputs = [given, weights, bias]
        if layer == "transposed":
            inputs = [self.constant(result, "int32"), weights, given, bias]
        self.op(name, inputs, output, options)

    def _tensors(self, numbers, given, shape, axis, result, changes):
        kind = "uint8" if numbers == "uint8" else "int8"
        middle = 128 if kind == "uint8" else 0
        scale = np.full(CHANNELS if numbers in ("int8 by channel", "dynamic") else 1, 0.01)
        scale[-1] *= changes.get("weight_scale", 1)
        zero = middle + changes.get("weight_zero", 0) * (kind == "uint8")
        weights = self._shared(shape, kind, scale=scale, zero=zero)
        self.graph.tensors[weights].quantization.quantizedDimension = axis * (len(scale) > 1)
        if numbers == "dequantized":
            weights = self.op("DEQUANTIZE", [weights], self.tensor(shape), version=2)
        if numbers in ("dynamic", "dequantized"):
            bias = self._shared((CHANNELS,), "float32")
            return self.input(given), weights, bias, self.output(result)
        input_scale = 0.02 * changes.get("input_scale", 1)
        output_scale = 0.1 * changes.get("output_scale", 1)
        return (
            self.input(given, kind, scale=input_scale, zero=middle + changes.get("input_zero", 0)),
            weights,
            self._shared((CHANNELS,), "int32", scale=scale * input_scale),
            self.output(result, kind, scale=output_scale, zero=middle),
        )

    def save(self, path=Path("model.tflite")):
        def named(indices):
            return [schema.TensorMapT(f"t{index:03}", index) for index in indices]

        self.model.signatureDefs = [
            schema.SignatureDefT(named(graph.inputs), named(graph.outputs), f"s{index}", index)
            for index, graph in enumerate(self.model.subgraphs)
        ]
        return super().save(path)


def unrelated(*layers, seed=0, in_signatures=False):
    """A model whose layers each have weights of their own."""
    graph = Layers(seed)
    for number, layer in enumerate(layers):
        if number and in_signatures:
            graph.new_subgraph()
        graph.new_weights()
        graph.add(layer, "int8")
    return graph.save(Path(f"model-{seed}.tflite"))


def output_of(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture(scope="module")
def run(need, full, tmp_path_factory):
    """Returns a model's outputs. weight_cache.c lists the settings."""
    program, library = tmp_path_factory.mktemp("weight-cache") / "run", builds.library(full)
    source = Path(__file__).with_name("weight_cache.c")
    linking = [library, f"-Wl,-rpath,{library.parent}", "-rdynamic"]
    output_of(need("gcc"), source, "-I", full / "include", *linking, "-o", program)
    return lambda model, **settings: output_of(
        program, model, *(f"{name}={value}" for name, value in settings.items())
    )


@pytest.fixture(autouse=True)
def folder(in_an_empty_folder):
    Path("cache").mkdir()
    return Path("cache")


def contents(folder):
    """Changes when a file of weights is written."""
    found = {path: path.stat() for path in folder.iterdir() if path.suffix != ".sum"}
    return {path: (it.st_ino, it.st_mtime_ns, it.st_size) for path, it in found.items()}


def size_of(folder):
    return sum(size for _, _, size in contents(folder).values())


def assert_same_cold_and_warm(run, model, cache):
    right = run(model)
    assert run(model, **cache) == right
    built = contents(Path("cache"))
    assert size_of(Path("cache")) > 200  # More than an empty file's header.
    assert run(model, **cache) == right
    assert contents(Path("cache")) == built  # So the second start found all that it needed.
    return right


@either_cache
@pytest.mark.parametrize("numbers", NUMBERS)
@pytest.mark.parametrize("layer", LAYERS)
def test_layers_that_share_buffers_keep_their_own_quantization(run, layer, numbers, cache):
    graph = Layers()
    graph.add(layer, numbers)
    graph.add(layer, numbers, weight_scale=1.5)
    for change in ("input_scale", "output_scale", "input_zero", "weight_zero"):
        graph.add(layer, numbers, **{change: 3})
    if (layer, numbers) == ("depthwise", "dynamic"):  # XNNPACK may leave it to the builtin kernel.
        graph.add("dense", numbers)
    right = assert_same_cold_and_warm(run, graph.save(), cache)
    assert right[0] != right[1]


@either_cache
@pytest.mark.parametrize("layer", ["convolution", "depthwise", "transposed"])
def test_layers_that_share_buffers_keep_their_own_shapes_and_strides(run, layer, cache):
    graph = Layers()
    for window in ((2, 8), (8, 2), (4, 4)):
        for stride in (1, 2, 4):
            graph.add(layer, "int8", window=window, stride=stride)
    assert_same_cold_and_warm(run, graph.save(), cache)


@either_cache
def test_blockwise_layers_that_share_weights_keep_their_own_scales(run, cache):
    graph = Layers()
    buffer = graph.buffer(graph.random.bytes(CHANNELS * 64 // 2))
    for _ in range(2):
        scales = graph.constant(graph.random.uniform(0.01, 0.1, (CHANNELS, 2)), "float16")
        weights = graph.tensor((CHANNELS, 64), "int4")
        graph.graph.tensors[weights].buffer = buffer
        graph.graph.tensors[weights].quantization = schema.QuantizationParametersT(
            detailsType=schema.QuantizationDetails.BlockwiseQuantization,
            details=schema.BlockwiseQuantizationT(scales=scales, zeroPoints=-1, blockSize=32),
        )
        inputs, output = [graph.input((1, 64)), weights, -1], graph.output((1, CHANNELS))
        graph.op("FULLY_CONNECTED", inputs, output, schema.FullyConnectedOptionsT(), version=12)
    first, second = assert_same_cold_and_warm(run, graph.save(), cache)
    assert first != second


@pytest.mark.skipif(not HAS_FLOAT16, reason="this CPU may not compute in float16")
def test_runs_in_float16_and_in_float32_can_share_a_file(run):
    graph = Layers()
    for layer in LAYERS:
        graph.add(layer, "dequantized")
        graph.add(layer, "dequantized", weight_scale=1.5)
    model = graph.save()
    for half in (0, 1, 1, 1, 0):
        assert run(model, file="cache/file", half=half) == run(model, half=half)


@either_cache
@pytest.mark.parametrize("seed", range(8))
def test_seeded_signatures_that_share_buffers(run, seed, cache):
    graph = Layers(seed)
    choose = graph.random.choice
    for number in range(40):
        if number and number % 10 == 0:
            graph.new_subgraph()
        changes = {
            name: int(choose([1, 2]))
            for name in ("weight_scale", "weight_zero", "input_scale", "input_zero", "output_scale")
        }
        graph.add(choose(LAYERS), choose(NUMBERS), stride=int(choose([1, 2])), **changes)
    assert_same_cold_and_warm(run, graph.save(), cache)


@pytest.mark.parametrize("numbers", NUMBERS)
def test_signatures_that_differ_only_in_their_batch_share_packed_weights(run, folder, numbers):
    graph = Layers()
    graph.add("dense", numbers, batch=2)
    run(graph.save(), file="cache/one")
    graph.new_subgraph()
    graph.add("dense", numbers, batch=3)
    run(graph.save(), file="cache/two")
    assert (folder / "two").stat().st_size == (folder / "one").stat().st_size


@either_cache
@pytest.mark.parametrize("obstacle", ["limit", "room"])
def test_a_cache_that_cannot_be_written_to_its_end_is_left_out(run, folder, obstacle, cache):
    model = unrelated("convolution", "transposed", "dense", in_signatures=True)
    right = run(model, **cache)
    whole = size_of(folder)
    for size in (0, 20, 100, *range(200, whole, whole // 16), whole - 1):
        for path in folder.iterdir():
            path.unlink()
        assert run(model, **cache, **{obstacle: size}, closed=0) == right
        if "folder" in cache:
            assert not contents(folder)
        else:  # It may have the first signatures' weights, which makes it stale.
            assert run(model, **cache) == right
        assert assert_same_cold_and_warm(run, model, cache) == right


def test_a_failure_is_reported_whatever_the_folders_name(run):
    model, folder = unrelated("dense"), Path("%s%s%s%s%s%n")
    folder.mkdir()
    assert run(model, folder=folder, room=0) == run(model)


@either_cache
def test_a_file_that_lacks_another_delegates_weights_is_built_again(run, folder, cache):
    model = unrelated("dense", "convolution", "convolution")
    right, without_two = run(model), run(model, taken=0b110)
    assert run(model, **cache, taken=0b110) == without_two != right
    partial = size_of(folder)
    assert run(model, **cache, closed=0) == right
    assert assert_same_cold_and_warm(run, model, cache) == right
    assert size_of(folder) > partial
    whole = contents(folder)
    assert run(model, **cache, taken=0b110) == without_two
    assert run(model, **cache, taken=0b100)[:2] == right[:2]
    assert contents(folder) == whole


@either_cache
def test_weights_that_a_file_lacks_are_not_mixed_up(run, cache):
    """A transposed convolution reserves space for its weights even if the file has them."""
    model = unrelated("transposed", "convolution", "convolution")
    run(model, **cache, taken=0b110)
    assert run(model, **cache) == run(model)


def test_models_that_end_alike_do_not_share_a_file(run, folder):
    """A model's checksum is taken in pieces of 256 KiB, and here the last is a few zeros."""
    for seed in (1, 2):
        model = unrelated("dense", seed=seed)
        os.truncate(model, 256 * 1024 + 8)
        assert run(model, folder=folder) == run(model)
    assert len(contents(folder)) == 2


def test_null_arguments_give_a_delegate_without_a_cache(run, folder):
    model = unrelated("dense")
    assert run(model, folder=folder, nulls=1) == run(model)
    assert not contents(folder)


def made_by(start, folder, *, age, size=None):
    """The files that a start makes, changed to be so old and so large. They take no space."""
    before = {*folder.iterdir()}
    start()
    made = {*folder.iterdir()} - before
    assert made
    for path in made:
        if size and path.suffix != ".sum":
            os.truncate(path, size)
        os.utime(path, (time.time() - age,) * 2)
    return made


def users_files(folder, like):
    """Large old files that look like the cache's, but are not."""
    name = max(like).name.removesuffix(".sum")
    other_key = "01"[name[0] == "0"] + name[1:]
    names = ["notes.txt", "model.xnnpack", "gpu-123", "a.partial", "a.sum", f"{name}.bak"]
    paths = {folder / name for name in (*names, other_key, f"{other_key}.sum", "x" * 200 + ".é")}
    for path in paths:
        path.write_bytes(b"mine")
        os.truncate(path, 2000 * MEGABYTE)
        os.utime(path, (0, 0))
    return paths


def test_the_least_recently_used_files_go_and_the_users_stay(run, folder):
    def start(seed):
        return lambda: run(unrelated("dense", seed=seed), folder=folder)

    used_again = made_by(start(1), folder, age=9 * DAY)
    oldest = made_by(start(2), folder, age=8 * DAY, size=600 * MEGABYTE)
    start(1)()
    newer = made_by(start(3), folder, age=7 * DAY, size=600 * MEGABYTE)
    assert {*folder.iterdir()} == used_again | oldest | newer
    users = users_files(folder, like=newer)
    newest = made_by(start(4), folder, age=0)
    assert {*folder.iterdir()} == used_again | newer | newest | users


def test_what_killed_runs_left_is_deleted(run, folder):
    def killed():
        run(unrelated("dense"), folder=folder, killed=1)

    made_by(killed, folder, age=2 * HOUR)
    made_by(killed, folder, age=2 * MINUTE, size=600 * MEGABYTE)
    maybe_in_use = made_by(killed, folder, age=MINUTE, size=600 * MEGABYTE)
    built = made_by(lambda: run(unrelated("dense"), folder=folder), folder, age=0)
    assert {*folder.iterdir()} == maybe_in_use | built


@pytest.fixture(scope="module")
def use_kernels(need, trees, tmp_path_factory):
    """Returns `hit` or `miss` from the GPU delegate's cache, which needs no GPU."""
    program, ours = tmp_path_factory.mktemp("kernel-cache") / "run", resources.BINDINGS / "c"
    farmhash = trees["farmhash"].path / "src"
    sources = [Path(__file__).with_name("kernel_cache.cc"), farmhash / "farmhash.cc"]
    includes = [f"-I{path}" for path in (ours, farmhash, trees["tensorflow"].path)]
    sources.append(ours / "caches" / "cache_folder.cc")
    output_of(need("g++"), "-std=c++20", *includes, *sources, "-o", program)
    return lambda *arguments: output_of(program, "cache", *arguments)[0]


def test_the_gpus_least_recently_used_kernels_go_and_the_users_files_stay(use_kernels, folder):
    used_again = made_by(lambda: use_kernels(1), folder, age=9 * DAY)
    made_by(lambda: use_kernels(2), folder, age=8 * DAY, size=600 * MEGABYTE)
    assert use_kernels(1) == "hit"
    newer = made_by(lambda: use_kernels(3), folder, age=7 * DAY, size=600 * MEGABYTE)
    users = users_files(folder, like=newer)
    newest = made_by(lambda: use_kernels(4), folder, age=0)
    assert {*folder.iterdir()} == used_again | newer | newest | users


def test_the_number_of_files_is_bounded_too(use_kernels, folder):
    for key in range(260):
        use_kernels(key)
    assert len(contents(folder)) == 256 + 1  # And the one in use.


def test_the_gpus_kernels_are_not_saved_past_the_file_size_limit(use_kernels, folder):
    assert use_kernels(1, 1000) == "miss"
    assert not contents(folder)
    assert [use_kernels(1), use_kernels(1)] == ["miss", "hit"]
