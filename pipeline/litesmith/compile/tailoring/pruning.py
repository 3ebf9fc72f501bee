"""The rules, from `toolchains/pruning.toml`, for which of XNNPACK's kernels an op set needs."""

from dataclasses import dataclass
from functools import cache

from litesmith.core.opset import RuntimeOps
from litesmith.system import documents, resources
from litesmith.system.documents import Record

_QUANTIZED_WEIGHTS = {"int2", "int4", "int8"}


class _Also(Record, frozen=True):
    always: frozenset[str]
    sparse: frozenset[str]
    float16: frozenset[str]
    dynamic_quantization: frozenset[str]
    never: frozenset[str]


class Rules(Record, frozen=True):
    """The content of `toolchains/pruning.toml`."""

    precisions: dict[str, str]
    families: dict[str, frozenset[str]]
    also: _Also
    datatypes: dict[str, str]
    operators: dict[str, frozenset[str]]

    def split(self, config: str) -> tuple[set[str], str]:
        """The tensor types and the family in a config's name."""
        words, types = config.split("_"), set()
        while words[0] in self.precisions:
            types.add(self.precisions[words.pop(0)])
        return types - {""}, "_".join(words)


@cache
def rules() -> Rules:
    return documents.read_data(resources.TOOLCHAINS / "pruning.toml", Rules)


def xnnpack_takes_all(ops: RuntimeOps) -> bool:
    """Whether a runtime is tailored to ops that XNNPACK has, every one of them."""
    return ops.tailored and {*ops.builtin, *ops.custom} <= rules().families.keys()


@dataclass(frozen=True)
class _Need:
    families: frozenset[str]
    types: frozenset[str]


class Needs:
    """What XNNPACK may ask for, on any CPU, while it runs any model that the build accepts."""

    def __init__(self, ops: RuntimeOps) -> None:
        table = rules()
        self._ops = {*ops.builtin, *ops.custom}
        self._needs = []
        for name, registered in (ops.builtin | ops.custom).items():
            if name not in table.families:
                continue
            families, types = table.families[name] | table.also.always, {*(registered.types or ())}
            if "DENSIFY" in ops.builtin:
                families |= table.also.sparse
            if ops.float16_inference and "float32" in types:
                types.add("float16")
            if "float16" in types:
                families |= table.also.float16
                types.add("float32")
            self._needs.append(_Need(families, frozenset(types)))

    def config(self, name: str) -> bool:
        """Whether XNNPACK's config of this name must be kept."""
        table = rules()
        if name in table.also.never:
            return False
        types, family = table.split(name)
        for need in self._needs:
            if family in need.families and types <= need.types:
                return True
            hybrid = "gemm" in need.families and "float32" in need.types
            if (
                hybrid
                and need.types & _QUANTIZED_WEIGHTS
                and name in table.also.dynamic_quantization
            ):
                return "float16" not in types or self.datatype("fp16")
        return False

    def operator(self, name: str) -> bool:
        """Whether one of XNNPACK's operators, such as `fully_connected_nc_qs8`, must be kept."""
        table = rules()
        kind = next((kind for kind in table.operators if name.startswith(kind)), None)
        if kind is None:
            return True
        if self._ops.isdisjoint(table.operators[kind]):
            return False
        types = {table.precisions.get(word, "") for word in name.split("_")} - {""}
        # Weights and scales may be in half precision, in an op whose tensors are not.
        types = {"float32" if word == "float16" else word for word in types}
        return any("gemm" in need.families and types <= need.types for need in self._needs)

    def family(self, name: str) -> bool:
        """Whether any op needs this family of kernels."""
        return any(name in need.families for need in self._needs)

    def datatype(self, name: str) -> bool:
        """Whether the code for one of XNNPACK's data types must be kept."""
        brought_by = rules().datatypes.get(name)
        return brought_by is None or any(brought_by in need.types for need in self._needs)
