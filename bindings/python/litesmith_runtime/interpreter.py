"""Runs TensorFlow Lite models, with the API of `ai_edge_litert.interpreter`."""

from __future__ import annotations

import contextlib
import ctypes
import enum
import os
import warnings
from typing import TYPE_CHECKING, Any, Callable

import numpy as np

from . import _custom_ops, _native
from ._session import Session
from ._wrapper import InterpreterWrapper

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from ._tensors import Array

__all__ = [
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "load_armnn_delegate",
    "load_delegate",
    "load_gpu_delegate",
]

_MAX_THREADS = 1024
_KEEPING_EVERYTHING = (
    "Warning: Enabling `experimental_preserve_all_tensors` keeps every tensor in memory, which is "
    "meant for debugging. To read a few, name them in `keep_tensors`."
)
_NO_REFERENCE_KERNELS = "This runtime has no reference kernels. BUILTIN_REF uses optimised ones."
_ARRAY = np.ndarray


@enum.unique
class OpResolverType(enum.Enum):
    """Which kernels to use. The first two apply XNNPACK, and the last two do not."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Delegate:
    """An external delegate: a library with `tflite_plugin_create_delegate`."""

    _library: ctypes.CDLL | None = None
    _delegate_ptr: int | None = None

    def __init__(
        self, library: str | os.PathLike[str], options: Mapping[str, object] | None = None
    ) -> None:
        plugin = ctypes.CDLL(os.fspath(library))
        create, destroy = (
            plugin.tflite_plugin_create_delegate,
            plugin.tflite_plugin_destroy_delegate,
        )
        create.restype, destroy.restype = ctypes.c_void_p, None
        destroy.argtypes = [ctypes.c_void_p]
        self._library = plugin
        items = (options or {}).items()
        keys, values = (
            (ctypes.c_char_p * len(items))(*(str(item[side]).encode() for item in items))
            for side in (0, 1)
        )
        messages: list[bytes] = []
        # Kept, because a delegate may go on reporting after it has been created.
        self._report = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(messages.append)
        self._delegate_ptr = create(keys, values, ctypes.c_size_t(len(items)), self._report)
        if not self._delegate_ptr:
            raise ValueError(b"".join(messages).decode(errors="replace"))

    def __del__(self) -> None:
        # Programs that free a device call this themselves, and it then runs a second time.
        plugin, self._library = self._library, None
        if plugin is not None and self._delegate_ptr:
            plugin.tflite_plugin_destroy_delegate(self._delegate_ptr)

    def _get_native_delegate_pointer(self) -> int | None:
        return self._delegate_ptr


def load_delegate(
    library: str | os.PathLike[str], options: Mapping[str, object] | None = None
) -> Delegate:
    """Loads an external delegate, for `Interpreter`'s `experimental_delegates`."""
    try:
        return Delegate(library, options)
    except ValueError as error:
        raise ValueError(f"Failed to load delegate from {library}\n{error}") from None


def load_gpu_delegate(
    *,
    precision_loss: bool = False,
    priority: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    backend: str | None = None,
) -> Delegate:
    """Loads this wheel's GPU delegate. Raises ValueError if there is none, or no device.

    `priority` is precision, latency or memory; `backend` is opencl or opengl; and `cache` is a
    folder in which to keep compiled kernels.
    """
    path = _native.path_of("tensorflowlite_gpu_delegate")
    if path is None:
        raise ValueError("This wheel has no GPU delegate. Build it with `--delegate gpu`.")
    options = {
        "precision_loss": precision_loss,
        "priority": priority,
        "cache": cache and os.fspath(cache),
        "backend": backend,
    }
    return load_delegate(path, {key: value for key, value in options.items() if value is not None})


def load_armnn_delegate(options: Mapping[str, object] | None = None) -> Delegate:
    """Loads this wheel's Arm NN delegate, with Arm NN's own options, such as `backends`."""
    path = _native.path_of("armnnDelegate")
    if path is None:
        raise ValueError("This wheel has no Arm NN delegate. Build it with `--delegate armnn`.")
    return load_delegate(path, options)


class Interpreter:
    """Loads a model from a path or from bytes. Calls from several threads take turns.

    `keep_tensors` names inner tensors, or gives their indices, for `get_tensor` to read.
    `weight_cache` is a folder in which XNNPACK keeps its packed weights, for a quicker next start.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[Delegate] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
        *,
        keep_tensors: Sequence[int | str] = (),
        weight_cache: str | os.PathLike[str] | None = None,
    ) -> None:
        resolver = experimental_op_resolver_type
        _check_arguments(resolver, num_threads, model_path, model_content)
        with_xnnpack = resolver in (OpResolverType.AUTO, OpResolverType.BUILTIN)
        if with_xnnpack and experimental_preserve_all_tensors:
            warnings.warn(_KEEPING_EVERYTHING, stacklevel=2)
        if resolver is OpResolverType.BUILTIN_REF:
            warnings.warn(_NO_REFERENCE_KERNELS, stacklevel=2)
        with_xnnpack = with_xnnpack or experimental_default_delegate_latest_features
        if weight_cache and not with_xnnpack:
            raise ValueError(f"weight_cache is XNNPACK's, which {resolver} leaves out.")
        switches = {
            _native.WITHOUT_DEFAULT_DELEGATES: weight_cache or not with_xnnpack,
            _native.PRESERVE_ALL_TENSORS: experimental_preserve_all_tensors,
            _native.NO_CLUSTERING: experimental_disable_delegate_clustering,
            _native.COMPRESS_ZERO_POINTS: experimental_compress_quantization_zero_points,
        }
        self._flags = sum(flag for flag, on in switches.items() if on)
        self._custom_op_registerers = getattr(self, "_custom_op_registerers", [])
        ops = _custom_ops.collect_ops(self._custom_op_registerers)
        path = os.fsdecode(model_path) if model_path else None
        self._session = Session(path, model_content, num_threads or 1, self._flags, ops)
        self._interpreter = InterpreterWrapper(self._session)
        if model_content:
            self._model_content = model_content
        self._signature_defs = self.get_signature_list()

        for tensor in [keep_tensors] if isinstance(keep_tensors, str) else keep_tensors:
            self._session.keep(tensor)
        self._delegates = experimental_delegates or []
        for delegate in self._delegates:
            if not (pointer := delegate._get_native_delegate_pointer()):
                raise ValueError("A delegate has no native pointer.")
            self._session.add_delegate(delegate, pointer)
        if weight_cache:
            self._session.use_weight_cache(os.fsdecode(weight_cache))

    def __del__(self) -> None:
        """Here for programs that call it. The model is freed once nothing refers to it."""

    @property
    def experimental_compress_quantization_zero_points(self) -> bool:
        return bool(self._flags & _native.COMPRESS_ZERO_POINTS)

    def allocate_tensors(self) -> None:
        """Prepares the model. Call it before the first use, and after a resize."""
        self._session.allocate()

    def invoke(self) -> None:
        """Runs the model. Other Python threads run meanwhile."""
        self._session.invoke(0)

    def set_tensor(self, tensor_index: int, value: object) -> None:
        """Copies in a value, which must have the tensor's type and shape."""
        # The usual case is here, and locks without `with`: see `Session.invoke`.
        session = self._session
        lock = session.lock
        lock.acquire()
        try:
            view = session.views.get(tensor_index)
            if (
                view is not None
                and type(value) is _ARRAY
                and value.dtype is view.dtype
                and value.shape == view.shape
            ):
                view.array[...] = value
            else:
                session.set(0, tensor_index, value)
        finally:
            lock.release()

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Any:
        """A copy of a tensor's value."""
        session = self._session
        lock = session.lock
        lock.acquire()
        try:
            view = session.views.get(tensor_index)
            if view is None or subgraph_index:
                return session.get(subgraph_index, tensor_index)
            return view.array.copy()
        finally:
            lock.release()

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives the tensor's own memory as an array, with no copy.

        While that array or a slice of it exists, whatever could move it raises RuntimeError.
        """
        session = self._session
        return lambda: session.lease_view(tensor_index)

    def resize_tensor_input(
        self, input_index: int, tensor_size: object, strict: bool = False
    ) -> None:
        """With `strict`, only the axes that are -1 in `shape_signature` may change."""
        self._session.resize(0, input_index, tensor_size, strict)

    def reset_all_variables(self) -> None:
        """Clears the state of ops such as LSTMs."""
        self._session.reset_variables()

    def num_subgraphs(self) -> int:
        return self._session.subgraphs

    def get_input_details(self) -> list[dict[str, Any]]:
        """Each input's name, index, shape, type, quantization and sparsity."""
        return [self._session.details(0, index) for index in self._session.inputs]

    def get_output_details(self) -> list[dict[str, Any]]:
        return [self._session.details(0, index) for index in self._session.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        """The details of every tensor that has a type and a shape."""
        if not 0 <= subgraph_index < self._session.subgraphs:
            raise ValueError(
                f"subgraph_index is out of range: {subgraph_index} for the model, "
                f"which has {self._session.subgraphs} subgraphs."
            )
        found = []
        for index in range(self._session.tensor_count(subgraph_index)):
            with contextlib.suppress(ValueError):
                found.append(self._session.details(subgraph_index, index))
        return found

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {"inputs": list(signature.inputs), "outputs": list(signature.outputs)}
            for key, signature in self._session.signatures.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """The key may be left out if the model has exactly one signature."""
        keys = self._session.signatures
        if signature_key is None and len(keys) != 1:
            raise ValueError(
                f"SignatureDef signature_key is None and model has {len(keys)} Signatures. "
                "None is only allowed when the model has 1 SignatureDef"
            )
        return SignatureRunner(self, next(iter(keys)) if signature_key is None else signature_key)

    # These are private in ai-edge-litert too, and programs use them all the same.

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return self._interpreter.GetSignatureDefs()

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int = 0) -> dict[str, Any]:
        return self._session.details(int(subgraph_index), int(tensor_index))

    def _get_op_details(self, op_index: int) -> dict[str, Any]:
        def types(indices: Array) -> list[type]:
            return [self._get_tensor_details(index)["dtype"] for index in indices if index != -1]

        inputs = self._interpreter.NodeInputs(op_index)
        outputs = self._interpreter.NodeOutputs(op_index)
        return {
            "index": int(op_index),
            "op_name": self._interpreter.NodeName(op_index),
            "inputs": inputs,
            "outputs": outputs,
            "operand_types": types(inputs),
            "result_types": types(outputs),
        }

    def _get_ops_details(self) -> list[dict[str, Any]]:
        return [self._get_op_details(index) for index in range(self._interpreter.NumNodes())]

    def _safe_to_run(self) -> bool:
        return not self._session.leases

    def _ensure_safe(self) -> None:
        self._session.check_no_leases()

    def _native_handle(self) -> int:
        return self._interpreter.interpreter()


class InterpreterWithCustomOps(Interpreter):
    """Calls each registerer with an object that has `add_custom_op(name, registration)`."""

    def __init__(
        self, custom_op_registerers: Sequence[object] | None = None, **kwargs: Any
    ) -> None:
        self._custom_op_registerers = custom_op_registerers or []
        super().__init__(**kwargs)


class SignatureRunner:
    """Calls one signature, with its inputs by name. It resizes and allocates as needed."""

    def __init__(
        self, interpreter: Interpreter | None = None, signature_key: str | None = None
    ) -> None:
        if not interpreter:
            raise ValueError("None interpreter provided.")
        if not signature_key:
            raise ValueError("None signature_key provided.")
        if signature_key not in interpreter._session.signatures:
            raise ValueError(f'Invalid signature_key provided: "{signature_key}".')
        self._interpreter, self._interpreter_wrapper = interpreter, interpreter._interpreter
        self._session, self._signature_key = interpreter._session, signature_key
        self._subgraph_index, inputs, outputs = self._session.signatures[signature_key]
        self._signature_def = {"inputs": dict(inputs), "outputs": dict(outputs)}
        self._inputs, self._outputs = dict(inputs), dict(outputs).items()

    def __call__(self, /, **inputs: Array) -> dict[str, Any]:
        if len(inputs) != len(self._inputs):
            raise ValueError(
                "Invalid number of inputs provided for running a SignatureDef, "
                f"expected {len(self._inputs)} vs provided {len(inputs)}"
            )
        return self._session.call(self._signature_key, inputs)

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        return {n: self._session.details(self._subgraph_index, i) for n, i in self._inputs.items()}

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        return {n: self._session.details(self._subgraph_index, i) for n, i in self._outputs}


def _get_op_resolver_id(op_resolver_type: object = OpResolverType.AUTO) -> int | None:
    return op_resolver_type.value or 1 if isinstance(op_resolver_type, OpResolverType) else None


def _check_arguments(resolver: object, threads: object, path: object, content: object) -> None:
    if _get_op_resolver_id(resolver) is None:
        raise ValueError(f"Unrecognized passed in op resolver type: {resolver}")
    if threads is not None:
        if not isinstance(threads, int):
            raise ValueError("type of num_threads should be int")
        if threads < 1:
            raise ValueError("num_threads should >= 1")
        if threads > _MAX_THREADS:
            raise ValueError(f"num_threads should be at most {_MAX_THREADS}")
    if not path and not content:
        raise ValueError("`model_path` or `model_content` must be specified.")
    if path and content:
        raise ValueError("Can't both provide `model_path` and `model_content`")
    if content and not isinstance(content, bytes):
        raise TypeError("`model_content` must be bytes.")
