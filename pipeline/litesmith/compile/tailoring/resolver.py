"""Writes the table of ops that `bindings/c/tailoring/resolver.cc` registers."""

from litesmith.compile.objects.compiler import CompileRequest
from litesmith.compile.tailoring import shortcuts
from litesmith.core import cpus, kernel_sets, opset
from litesmith.core.catalog import Catalog, Kernel
from litesmith.core.opset import RegisteredOp
from litesmith.system import files, resources

_ALL_TYPES = 2**64 - 1


def source(catalog: Catalog, request: CompileRequest) -> str:
    """Returns the C++ text of the table, with the other facts that the resolver needs."""
    ops, kernels = request.ops, request.features.kernels
    cpu = cpus.for_slice(kernels.oldest_cpus, request.target)
    entries = [
        *(
            (name, "nullptr", catalog.builtin[name], registered)
            for name, registered in ops.builtin.items()
        ),
        *(
            ("CUSTOM", c_string(n), catalog.custom[n], registered)
            for n, registered in ops.custom.items()
        ),
    ]
    faster = [name for name in ops.builtin if shortcuts.for_op(name, request)]
    switches = {
        "kTailored": ops.tailored,
        "kWithXnnpack": request.xnnpack,
        "kFloat16Inference": ops.float16_inference,
        "kHasUserOps": any(kernel.sources for _, _, kernel, _ in entries),
    }
    texts = {
        "kVersion": request.version,
        "kDescription": opset.describe(request.version, ops),
        "kPackingIdentity": _packing_identity(request),
    }
    kept = [c_string(name) for name in request.kept_tensors]
    external = [f"{{{c_string(op)}, {c_string(name)}}}" for op, name in ops.external.items()]
    features = [f"xnn_arch_{name}" for name in cpu.features] if cpu else []
    families = [
        f"{{{c_string(family.name)}, {f'xnn_arch_{family.feature}' if family.feature else 0}}}"
        for family in cpus.families(request.target)
    ]
    return "\n".join(
        [
            *dict.fromkeys(_declaration(kernel) for _, _, kernel, _ in entries),
            "namespace litesmith {",
            *(f"constexpr bool {name} = {str(on).lower()};" for name, on in switches.items()),
            f"constexpr char kOldestCpu[] = {c_string(cpu.name if cpu else '')};",
            *(f"constexpr char {name}[] = {c_string(text)};" for name, text in texts.items()),
            f"constexpr std::array<const char*, {len(kept)}> kKeptTensors = {{{', '.join(kept)}}};",
            f"constexpr std::array<ExternalOp, {len(external)}> kExternalOps = {{{{",
            f"  {', '.join(external)}}}}};",
            f"#define LITESMITH_KERNEL_FAMILIES {', '.join(families)}",
            f"#define LITESMITH_CPU_FEATURES ({' | '.join(features) or 0})",
            *(shortcuts.definition(name, request) for name in faster),
            f"constexpr std::array<Op, {len(entries)}> kOps = {{{{",
            *(
                f"  {{tflite::BuiltinOperator_{code}, {name}, "
                f"{f'Register<kShortcuts{code}>' if code in faster else f'::{kernel.function}'}, "
                f"{registered.min_version}, {registered.max_version}, "
                f"{_type_mask(registered, catalog):#x}u}},"
                for code, name, kernel, registered in entries
            ),
            "}};",
            "}\n",
        ]
    )


def c_string(text: str) -> str:
    """A literal that holds any text. Octal escapes, unlike hex ones, end after three digits."""
    plain = (chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in text.encode())
    return '"' + "".join(plain) + '"'


def _packing_identity(request: CompileRequest) -> str:
    """A digest of all that decides how a build packs weights, the CPU aside."""
    trees = (request.trees[name].path.name for name in ("tensorflow", "xnnpack"))
    folder = resources.BINDINGS / "c" / "kernels"
    ours = (files.sha256(folder / name) for name in files.walk(folder))
    choices = (request.target.name, request.features.kernels, request.ops.float16_inference)
    return files.short_digest(*trees, *ours, str(kernel_sets.known()), *map(str, choices))


def _declaration(kernel: Kernel) -> str:
    namespace, _, name = kernel.function.rpartition("::")
    declaration = f"TfLiteRegistration* {name}();"
    if kernel.c_linkage:
        return f'extern "C" {declaration}'
    return f"namespace {namespace} {{ {declaration} }}" if namespace else declaration


def _type_mask(registered: RegisteredOp, catalog: Catalog) -> int:
    if registered.types is None:
        return _ALL_TYPES
    return sum(1 << code for code, name in catalog.type_names.items() if name in registered.types)
