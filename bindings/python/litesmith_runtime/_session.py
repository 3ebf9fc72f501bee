"""One loaded model: its lock, its views, and the exceptions that ai-edge-litert would raise."""

from __future__ import annotations

import _thread
import ctypes
import itertools
import operator
import os
import sys
import weakref
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from . import _native, _tensors
from ._native import TfLiteSmithCustomOp, TfLiteTensor, library
from ._weight_cache import WeightCache

if TYPE_CHECKING:
    from collections.abc import Sequence

    from ._tensors import Array

# Programs match on messages, so those that ai-edge-litert has are worded and wrapped as there.
_IN_USE = (
    "There is at least 1 reference to internal data\n"
    "      in the interpreter in the form of a numpy array or slice. Be sure to\n"
    "      only hold the function returned from tensor() if you are using raw\n"
    "      data access."
)
_MAX_INT = 2**31 - 1
_MAX_TENSOR_BYTES = min(sys.maxsize, 2**40)

_invoke = library.TfLiteSmithInvoke


class Signature(NamedTuple):
    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class View:
    """A tensor's memory, with the type and shape that NumPy would be slow to give each time."""

    def __init__(self, array: Array) -> None:
        self.array, self.dtype, self.shape = array, array.dtype, array.shape


class _Lease:
    """Lives as long as an array from `tensor()` does, and keeps that array's memory alive."""

    def __init__(self, session: Session) -> None:
        self._session = session
        session.leases.add(id(self))

    def __del__(self) -> None:
        self._session.leases.discard(id(self))


class _LostInFork:
    """Takes the place of a session's lock, in a child process that cannot use the session."""

    def acquire(self) -> None:
        raise RuntimeError(
            "This interpreter was using other threads when the process called fork, and they do "
            "not exist here. Make a new interpreter after the fork, or use the spawn start method."
        )

    def release(self, *_: object) -> None:
        return

    __enter__, __exit__ = acquire, release


class Session:
    # By session. They are held from outside it, because the garbage collector finalises a cycle's
    # members in any order, and a delegate must outlive the interpreter that uses it.
    _delegates: ClassVar[dict[int, list[object]]] = {}
    _living: ClassVar[weakref.WeakSet[Session]] = weakref.WeakSet()

    def __init__(
        self,
        path: str | None,
        content: bytes | None,
        threads: int,
        flags: int,
        ops: Sequence[TfLiteSmithCustomOp] = (),
    ) -> None:
        self._delete = library.TfLiteSmithDelete  # Modules may be gone when Python exits.
        self._handle = None
        self._threads, self._has_thread_pool = threads, False
        self._most_threads = threads
        self._weight_cache_folder: str | None = None
        if path is not None and "\0" in path:
            raise ValueError(f"Could not open {path!r}.")
        if path is not None and sys.platform == "win32" and not path.isascii():
            with open(path, "rb") as stream:  # The runtime would use the ANSI code page.
                path, content = None, stream.read()
        self._content = content
        # Calls release the GIL, and the runtime does not expect two threads at once.
        self.lock: _thread.RLock | _LostInFork = _thread.RLock()
        self._living.add(self)
        self.leases: set[int] = set()
        self.views: dict[int | tuple[int, int], View] = {}
        """Inputs and outputs, for as long as they stay where they are.

        The main graph's are by index, and those that a signature has used by subgraph and index.
        """
        encoded = None if path is None else os.fsencode(path)
        arguments = (encoded, content, len(content or b""), threads, flags)
        if ops:
            table = (TfLiteSmithCustomOp * len(ops))(*ops)
            created = library.TfLiteSmithCreateWithOps(*arguments, table, len(ops))
        else:
            created = library.TfLiteSmithCreate(*arguments)
        self._handle = ctypes.c_void_p(created)
        self.subgraphs: int = library.TfLiteSmithSubgraphCount(self._handle)
        if not self.subgraphs:
            raise ValueError(self._error())
        self.inputs, self.outputs = (
            self.indices(-1, _native.INPUTS),
            self.indices(-1, _native.OUTPUTS),
        )
        self.signatures = self._read_signatures()

    def __del__(self) -> None:
        if self._handle:
            self._delete(self._handle)
        self._delegates.pop(id(self), None)

    @classmethod
    def after_fork(cls) -> None:
        """In a new child process, disables each session that would wait for a missing thread."""
        for session in cls._living:
            lock = session.lock
            if isinstance(lock, _LostInFork):
                continue
            if not session._has_thread_pool and lock.acquire(blocking=False):
                lock.release()
                continue
            session.lock = _LostInFork()
            session._handle = None  # Deleting it would wait too, so its memory stays.
            # Nor may its delegates go first. No session has the id 0.
            cls._delegates.setdefault(0, []).extend(cls._delegates.pop(id(session), ()))

    def __reduce__(self) -> str:
        raise TypeError("An interpreter cannot be copied or pickled.")

    def add_delegate(self, owner: object, pointer: int) -> None:
        self._delegates.setdefault(id(self), []).append(owner)
        self._call_and_drop_views(library.TfLiteSmithAddDelegate, pointer)

    def keep(self, tensor: int | str) -> None:
        """Keeps an inner tensor, which is given by its index or its name."""
        if isinstance(tensor, str):
            names = [self._tensor(0, index).name for index in range(self.tensor_count(0))]
            if tensor.encode() not in names:
                raise ValueError(f"keep_tensors has {tensor!r}, which is no tensor of the model.")
            tensor = names.index(tensor.encode())
        self._tensor(0, tensor)  # Refuses an index that is out of range.
        self._call_and_drop_views(library.TfLiteSmithKeepTensor, _int(tensor))

    def use_weight_cache(self, folder: str) -> None:
        """Has XNNPACK keep its packed weights in a folder.

        As without a cache, the first allocation applies XNNPACK, with the threads set by then.
        """
        if not hasattr(library, "TfLiteSmithWeightCacheOpen"):
            raise ValueError("This runtime has no weight cache. Build it with XNNPACK.")
        self._weight_cache_folder = os.path.abspath(folder)

    def set_threads(self, threads: int) -> None:
        with self.lock:
            self._most_threads = max(self._most_threads, _int(threads))
            self._call_and_drop_views(library.TfLiteSmithSetThreads, _int(threads))
            self._threads = _int(threads)

    def allocate(self, key: str | None = None) -> None:
        with self.lock:
            if (folder := self._weight_cache_folder) is not None:
                self._weight_cache_folder = None
                self._apply_weight_cache(folder)
            encoded = None if key is None else os.fsencode(key)
            self._call_and_drop_views(library.TfLiteSmithAllocate, encoded)

    def resize(self, subgraph: int, index: int, shape: object, strict: bool) -> None:
        sizes = np.array(shape, dtype=np.int32)
        if sizes.ndim != 1:
            raise ValueError(f"Shape should be 1D instead of {sizes.ndim}.")
        # The runtime does not survive an allocation that fails.
        if 16 * sizes.prod(dtype=float) > _MAX_TENSOR_BYTES:
            raise RuntimeError(f"Cannot resize tensor {index} to {sizes.tolist()}.")
        array = (ctypes.c_int * sizes.size)(*sizes.tolist())
        self._call_and_drop_views(
            library.TfLiteSmithResize, subgraph, _int(index), array, sizes.size, bool(strict)
        )

    def reset_variables(self) -> None:
        with self.lock:
            if library.TfLiteSmithResetVariables(self._handle):
                raise RuntimeError(self._error())

    def check_no_leases(self) -> None:
        if self.leases:
            raise RuntimeError(_IN_USE)

    def invoke(self, subgraph: int) -> None:
        # On a small model, each `with` or further call adds a twentieth to the round trip.
        lock = self.lock
        lock.acquire()
        try:
            if self.leases:
                self.check_no_leases()
            if result := _invoke(self._handle, subgraph):
                self.views.clear()
                if result & _native.FAILED:
                    raise RuntimeError(self._error())
        finally:
            lock.release()

    def set(self, subgraph: int, index: int, value: Any) -> None:
        with self.lock:
            tensor = self._tensor(subgraph, index)
            _tensors.write(tensor, index, value)
            self._cache_view(subgraph, index, tensor)

    def get(self, subgraph: int, index: int) -> Any:
        with self.lock:
            tensor = self._tensor(subgraph, index)
            value = _tensors.read(tensor)
            self._cache_view(subgraph, index, tensor)
            return value

    def call(self, key: str, inputs: dict[str, Array]) -> dict[str, Any]:
        """Runs a signature. Its tensors are looked up only if they may have moved."""
        subgraph, input_indices, output_indices = self.signatures[key]
        with self.lock:
            self.check_no_leases()
            views = self.views
            for name, value in inputs.items():
                view = views.get((subgraph, input_indices.get(name, -1)))
                fits = view and type(value) is np.ndarray and value.shape == view.shape
                if not (view and fits and value.dtype == view.dtype):
                    self._resize_and_set(key, inputs)
                    break
                view.array[...] = value
            if not inputs:
                self.allocate(key)
            self.invoke(subgraph)
            outputs = {}
            for name, index in output_indices.items():
                view = views.get((subgraph, index))
                if view and view.shape:
                    outputs[name] = view.array.copy()
                else:
                    outputs[name] = self.get(subgraph, index)
                    self._cache_signature_view(subgraph, index)
            return outputs

    def lease_view(self, index: int, subgraph: int = 0) -> Array:
        with self.lock:
            tensor = self._tensor(subgraph, index)
            _tensors.view(tensor)  # It must fail before there is a lease for a traceback to hold.
            return _tensors.view(tensor, _Lease(self))

    def details(self, subgraph: int, index: int) -> dict[str, Any]:
        with self.lock:
            tensor = self._tensor(subgraph, index)
            return _tensors.details(tensor, index, lambda other: self._tensor(subgraph, other))

    def tensor_count(self, subgraph: int) -> int:
        if not 0 <= _int(subgraph) < self.subgraphs:
            raise ValueError(
                f"Invalid subgraph index {subgraph} exceeds max subgraph index {self.subgraphs}"
            )
        with self.lock:
            return int(library.TfLiteSmithTensorCount(self._handle, _int(subgraph)))

    def node_names(self) -> list[str]:
        with self.lock:
            names = (library.TfLiteSmithNodeName(self._handle, n) for n in itertools.count())
            return [name.decode(errors="replace") for name in iter(names.__next__, None)]

    def node_name(self, node: int) -> str:
        with self.lock:
            name = library.TfLiteSmithNodeName(self._handle, _int(node))
        if name is None:
            raise ValueError("Invalid node index")
        return str(name.decode(errors="replace"))

    def indices(self, node: int, side: int) -> list[int]:
        return self._integers(library.TfLiteSmithTensorIndices, node, side)

    def graph_tensors(self, subgraph: int, side: int) -> list[int]:
        return self._integers(library.TfLiteSmithGraphTensors, subgraph, side)

    def is_fully_delegated(self) -> bool:
        """Whether no node of the main graph is left to the builtin kernels."""
        nodes = self._integers(library.TfLiteSmithExecutionPlan)
        return all(self.node_name(node) == "DELEGATE" for node in nodes)

    def _integers(self, function: Any, *arguments: int) -> list[int]:
        """Calls a function that points its last argument at a list, and returns its length."""
        with self.lock:
            values = ctypes.POINTER(ctypes.c_int)()
            return [values[at] for at in range(function(self._handle, *arguments, values))]

    def _read_signatures(self) -> dict[str, Signature]:
        def listing(function: Any, *arguments: object) -> dict[str, int]:
            found: dict[str, int] = {}
            number = ctypes.c_int()
            for position in itertools.count():
                if (name := function(self._handle, *arguments, position, number)) is None:
                    break
                found[os.fsdecode(name)] = number.value
            return found

        def tensors(key: str, side: int) -> dict[str, int]:
            return listing(library.TfLiteSmithSignatureTensor, os.fsencode(key), side)

        return {
            key: Signature(subgraph, tensors(key, _native.INPUTS), tensors(key, _native.OUTPUTS))
            for key, subgraph in listing(library.TfLiteSmithSignature).items()
            if 0 <= subgraph < self.subgraphs
        }

    def _tensor(self, subgraph: int, index: int) -> TfLiteTensor:
        count = self.tensor_count(subgraph)
        if not 0 <= _int(index) < count:
            raise ValueError(f"Invalid tensor index {index} exceeds max tensor index {count}")
        found = library.TfLiteSmithTensor(self._handle, _int(subgraph), _int(index))
        tensor: TfLiteTensor = found[0]
        return tensor

    def _apply_weight_cache(self, folder: str) -> None:
        model = library.TfLiteSmithModel(self._handle)
        cache = WeightCache(model, folder, self._threads)
        self.add_delegate(cache, library.TfLiteSmithWeightCacheDelegate(cache.handle))
        library.TfLiteSmithWeightCacheSave(cache.handle)

    def _resize_and_set(self, key: str, inputs: dict[str, Array]) -> None:
        subgraph, indices, _ = self.signatures[key]
        for name, value in inputs.items():
            if name not in indices:
                raise ValueError(f"Invalid Input name ({name}) for SignatureDef")
            self.resize(subgraph, indices[name], value.shape, strict=False)
        self.allocate(key)
        for name, value in inputs.items():
            self.set(subgraph, indices[name], value)
            self._cache_signature_view(subgraph, indices[name])

    def _cache_signature_view(self, subgraph: int, index: int) -> None:
        tensor = self._tensor(subgraph, index)
        if _stays_in_place(tensor):
            self.views[subgraph, index] = View(_tensors.view(tensor))

    def _cache_view(self, subgraph: int, index: int, tensor: TfLiteTensor) -> None:
        watched = not subgraph and (index in self.inputs or index in self.outputs)
        if watched and _stays_in_place(tensor) and _tensors.shape(tensor):
            self.views[index] = View(_tensors.view(tensor))

    def _call_and_drop_views(self, function: Any, *arguments: object) -> None:
        """Calls something that may move tensors."""
        with self.lock:
            self.check_no_leases()
            self.views.clear()
            # The threads start as the first delegate is applied, or when a kernel first needs them.
            if function is not library.TfLiteSmithResize and self._most_threads > 1:
                self._has_thread_pool = True
            if function(self._handle, *arguments):
                raise RuntimeError(self._error())

    def _error(self) -> str:
        return str(library.TfLiteSmithTakeError(self._handle).decode(errors="replace"))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=Session.after_fork)


def _stays_in_place(tensor: TfLiteTensor) -> bool:
    is_planned = tensor.allocation_type not in (_native.READ_ONLY, _native.DYNAMIC)
    return is_planned and _tensors.is_viewable(tensor)


def _int(value: Any) -> int:
    """ctypes would silently wrap a number that a C int cannot hold."""
    number = operator.index(value)
    if abs(number) > _MAX_INT:
        raise TypeError(f"{number} is too large for an index.")
    return number
