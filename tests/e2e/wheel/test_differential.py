"""Our interpreter and `ai-edge-litert`'s, driven through the same calls."""

import inspect
import re

import numpy as np
import pytest

from litesmith.core import catalog
from litesmith.models import locate
from litesmith.system import resources
from litesmith.verify import inputs
from tests.support import graphs
from tests.support.graphs import schema

pytestmark = pytest.mark.filterwarnings("ignore:.*(preserve_all_tensors|BUILTIN_REF)")


class Message(str):
    """An error's text. Google's may start with that of earlier errors, and ours with a hint."""


def assert_same(ours, theirs, where):
    assert type(ours) is type(theirs), (where, ours, theirs)
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), where
        # After the first call: theirs forgets a string tensor's signature once the tensor is set.
        forgets = theirs.get("dtype") is np.bytes_ and "['0: " not in where
        for key in theirs.keys() - ({"shape_signature"} if forgets else set()):
            assert_same(ours[key], theirs[key], f"{where}[{key!r}]")
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), where
        for at, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{where}[{at}]")
    elif isinstance(theirs, np.ndarray | np.generic):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), where
        if theirs.dtype.kind == "f":
            limit = 1e-4 * np.abs(theirs).max(initial=1)
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=limit, err_msg=where)
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=where)
    elif isinstance(theirs, Message):
        shorter, longer = sorted((ours, theirs), key=len)
        assert (longer.endswith(shorter), bool(ours)) == (True, bool(theirs)), (where, ours, theirs)
    else:
        assert ours == theirs, where


class Log(dict):
    """The result of each call, or the type and the text of what it raised."""

    def __call__(self, function, *arguments, **keywords):
        label = f"{len(self)}: {getattr(function, '__name__', 'call')}{arguments!r:.60}"
        try:
            self[label] = function(*arguments, **keywords)
        except TypeError:  # pybind11 lists its signatures.
            self[label] = TypeError
        except Exception as error:
            self[label] = type(error), Message(re.sub(r"[\w/]+\.cc:\d+", "", str(error)))


def wrong_calls(log, interpreter, index, value):
    for bad in (-1, 10**6, 2**40, "0", 0.5, None):
        log(interpreter.get_tensor, bad)
        log(interpreter.set_tensor, bad, value)
        log(interpreter.resize_tensor_input, bad, value.shape)
    log(interpreter.tensor(10**6))
    log(interpreter.get_tensor, index, 99)
    log(interpreter.get_tensor_details, 99)
    for bad in (value[None], np.repeat(value, 2, -1), np.zeros(value.shape, np.complex64), 1j):
        log(interpreter.set_tensor, index, bad)
    log(interpreter.resize_tensor_input, index, [[1]])
    log(interpreter.resize_tensor_input, index, [9] * value.ndim + [9], strict=True)
    log(interpreter.get_signature_runner, "absent")
    log(interpreter.get_signature_runner, "")


def private_members(log, interpreter):
    for method in ("_get_ops_details", "_get_full_signature_list", "_safe_to_run", "_ensure_safe"):
        log(getattr(interpreter, method))
    log(lambda: (interpreter._delegates, interpreter._signature_defs))
    below = interpreter._interpreter
    for method in ("InputIndices", "OutputIndices", "NumNodes", "NumSubgraphs", "GetSignatureDefs"):
        log(getattr(below, method))
    log(below.NumTensors, 0)
    log(below.GetSubgraphIndexFromSignature, "absent")
    for index in (0, np.int32(1), 10**6):
        log(interpreter._get_op_details, index)
        log(interpreter._get_tensor_details, index, 0)
        for method in (name for name in dir(below) if name.startswith("Tensor")):
            log(getattr(below, method), index, 0)


def drive(module, path, **options):
    (model,) = locate.load([path], catalog.pinned())
    log = Log()
    interpreter = module.Interpreter(model_path=path, **options)
    for method in (
        "get_input_details",
        "get_output_details",
        "get_signature_list",
        "num_subgraphs",
    ):
        log(getattr(interpreter, method))
    for subgraph in range(len(model.subgraphs)):
        log(interpreter.get_tensor_details, subgraph)
    private_members(log, interpreter)
    indices = [details["index"] for details in interpreter.get_input_details()]
    outputs = [details["index"] for details in interpreter.get_output_details()]
    seeded = inputs.calls(inputs.entry_points(model, main_graph=True))
    calls = [[*call.tensors.values()] for call in seeded]
    log(interpreter.invoke)
    log(interpreter.set_tensor, indices[0], calls[0][0])

    log(interpreter.allocate_tensors)
    for values in (*calls, calls[0]):
        for index, value in zip(indices, values, strict=True):
            log(interpreter.set_tensor, index, np.asfortranarray(value))
            log(interpreter.get_tensor, index)
        log(interpreter.invoke)
        for index in outputs:
            log(interpreter.get_tensor, index)
        log(interpreter.get_output_details)
        if values is calls[1]:
            log(interpreter.reset_all_variables)
    wrong_calls(log, interpreter, indices[0], calls[0][0])

    if calls[0][0].dtype != object:
        held = interpreter.tensor(indices[0])()[0:]
        held[...] = calls[1][0]
        log(interpreter.get_tensor, indices[0])
        log(interpreter._safe_to_run)
        for refused in (interpreter.invoke, interpreter.allocate_tensors, interpreter._ensure_safe):
            log(refused)
        log(interpreter.resize_tensor_input, indices[0], held.shape)
        del held
        log(interpreter.allocate_tensors)

    for call in inputs.calls(inputs.entry_points(model)) if model.signatures else ():
        runner = interpreter.get_signature_runner(call.signature)
        log(runner, **call.tensors)
        log(runner)
        log(runner, absent=np.zeros(1))
        log(lambda runner=runner: (runner._subgraph_index, runner._inputs, list(runner._outputs)))
        log(runner.get_input_details)
        log(runner.get_output_details)
    log(lambda: type(interpreter.get_signature_runner()).__name__)
    return log


def assert_alike(ours, theirs, path, **options):
    assert_same(dict(drive(ours, path, **options)), dict(drive(theirs, path, **options)), path.name)


def test_the_example(ours, theirs):
    assert_alike(ours, theirs, resources.EXAMPLE_MODEL, num_threads=2)


def test_every_public_model(ours, theirs, runnable):
    for path in runnable.values():
        assert_alike(ours, theirs, path)


def test_the_public_api_has_the_same_parameters(ours, theirs):
    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [(p.name, str(p.default)) for p in found if p.kind == p.POSITIONAL_OR_KEYWORD]

    assert parameters(ours.load_delegate) == parameters(theirs.load_delegate)
    assert [*map(str, ours.OpResolverType)] == [*map(str, theirs.OpResolverType)]
    for name in ("Interpreter", "SignatureRunner", "Delegate", "InterpreterWithCustomOps"):
        for method, function in inspect.getmembers(getattr(theirs, name), inspect.isfunction):
            if method == "__init__" or not method.startswith("_"):
                assert parameters(getattr(getattr(ours, name), method)) == parameters(function)


def test_every_member_is_here(ours, theirs):
    def members(module):
        interpreter = module.Interpreter(model_content=resources.EXAMPLE_MODEL.read_bytes())
        things = (interpreter, interpreter._interpreter, interpreter.get_signature_runner())
        return {(at, name) for at, thing in enumerate(things) for name in dir(thing)}

    missing = {name for _, name in members(theirs) - members(ours) if "pybind11" not in name}
    # Google's count of its users, and a copy of a public property.
    assert missing == {"_metrics", "_experimental_compress_quantization_zero_points"}


def test_the_constructor(ours, theirs):
    content = resources.EXAMPLE_MODEL.read_bytes()
    custom = graphs.one_op("Mystery", custom=True).bytes()

    def attempts(module):
        def nodes(**options):
            interpreter = module.Interpreter(**options)
            interpreter.allocate_tensors()
            return [op["op_name"] for op in interpreter._get_ops_details()]

        log = Log()
        for options in (
            {},
            {"model_path": "absent.tflite"},
            {"model_path": "a", "model_content": content},
            {"model_content": b"not a model at all"},
            {"model_content": content[:3000]},
            {"model_content": graphs.one_op("TANH", version=99).bytes()},
            {"model_content": custom},
            *({"model_content": content, "num_threads": n} for n in (0, -1, "2", 1.0, 3)),
            *(
                {"model_content": content, "experimental_op_resolver_type": kind}
                for kind in (*module.OpResolverType, 1, None)
            ),
        ):
            log(nodes, **options)
        log(module.load_delegate, "absent.so")
        log(module.SignatureRunner)
        return dict(log)

    assert_same(attempts(ours), attempts(theirs), "constructor")


def test_resizing_and_intermediate_tensors(ours, theirs):
    graph = graphs.Graph()
    given = graph.input((1, 4), shapeSignature=[-1, 4])
    middle = graph.op("TANH", [given], graph.tensor())
    result = graph.op("NEG", [middle], graph.output())

    def session(module):
        log = Log()
        interpreter = module.Interpreter(
            model_content=graph.bytes(),
            experimental_preserve_all_tensors=True,
            experimental_op_resolver_type=module.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        log(interpreter.resize_tensor_input, given, [1, 5], strict=True)
        for rows in (1, 300, 2):
            value = np.arange(4 * rows, dtype=np.float32).reshape(rows, 4) / 9
            log(interpreter.resize_tensor_input, given, value.shape, strict=True)
            log(interpreter.set_tensor, given, value)
            log(interpreter.invoke)
            log(interpreter.allocate_tensors)
            for _ in range(2):
                log(interpreter.set_tensor, given, value)
                log(interpreter.invoke)
                log(interpreter.get_tensor, middle)
                log(interpreter.get_tensor, result)
            log(interpreter.get_input_details)
        return dict(log)

    assert_same(session(ours), session(theirs), "resizing")


def test_constants_that_are_scalar_packed_or_sparse(ours, theirs):
    graph = graphs.dense("int4")
    graph.constant(2.5)
    vector = schema.Int32VectorT
    sparse = schema.DimensionMetadataT(1, 0, 1, vector([0, 1, 3]), 1, vector([2, 0, 1]))
    layout = schema.SparsityParametersT([0, 1], None, [schema.DimensionMetadataT(0, 2), sparse])
    graph.tensor((2, 3), data=np.float32([1, 2, 3]), sparsity=layout)
    constants = [at for at, tensor in enumerate(graph.graph.tensors) if tensor.buffer]

    def read(module):
        interpreter = module.Interpreter(model_content=graph.bytes())
        return interpreter.get_tensor_details(), [*map(interpreter.get_tensor, constants)]

    assert read(theirs)[0][-1]["sparsity_parameters"]
    assert_same(read(ours), read(theirs), "constants")


def string_values():
    random = np.random.default_rng(0)
    pieces = [b"", b"\0", b"\0\0", b"a", b"\xff\xfe", "é".encode(), b" "]

    def text():
        return b"".join(pieces[at] for at in random.integers(len(pieces), size=random.integers(6)))

    yield from (np.array(b"RIFF" + bytes(16)), np.array([1, 2]), np.array([None, b"a"], object))
    yield from (np.array(["é", ""]), np.array(["a\0", "\0b"], object), np.array([["a"], ["bc"]]))
    for _ in range(40):
        lone, several = text() or b"x", [text() for _ in range(random.integers(1, 4))]
        yield from (np.array(lone), np.array(several), np.array(several, object))


def test_strings(ours, theirs):
    graph = graphs.Graph()
    given = graph.input((1,), "string")
    result = graph.op(
        "RESHAPE", [given, graph.constant([-1], "int32")], graph.output((1,), "string")
    )

    def run(module, value):
        log, interpreter = Log(), module.Interpreter(model_content=graph.bytes())
        interpreter.resize_tensor_input(given, np.shape(value))
        interpreter.allocate_tensors()
        log(interpreter.set_tensor, given, value)
        if not any(log.values()):
            log(interpreter.invoke)
            log(interpreter.get_tensor, result)
            log(interpreter.get_tensor, given)
        return dict(log)

    for value in string_values():
        assert_same(run(ours, value), run(theirs, value), repr(value))
    # Google's refuses these, or takes the array's own memory for the text.
    wave = b"RIFF" + bytes(16)
    for value in (wave, [wave], np.array(wave, object), wave.decode(), [[wave.decode()]]):
        assert [*run(ours, value).values()][2].tolist() == [wave]
