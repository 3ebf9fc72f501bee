"""Learns which types the kernels refuse, by running each conformance case in every other type.

`python -m tests.support.refused_types BUILD` rewrites the table from a full build's library.
"""

import ctypes
import faulthandler
import json
import os
import re
import sys
from collections import defaultdict
from pathlib import Path

from litesmith.core import catalog, opset
from litesmith.models import kernel_types, reader
from litesmith.verify import conformance
from litesmith.verify.conformance.generator import Generator
from tests.support import builds

# Not float16, which XNNPACK takes or leaves by more than its type.
TYPES = "bool complex64 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64"
ABOUT_A_TYPE = re.compile(
    rb"(?i)type.*(support|implement)|(support|implement).*type|only.*(float|int)"
)
HEADER = """\
# The types that each op's kernel refuses, with XNNPACK and without. An entry has the types of
# all a node's tensors. `python -m tests.support.refused_types BUILD` writes it.
"""


def learn(built):
    pinned, library = catalog.pinned(), ctypes.CDLL(str(builds.library(built)))
    library.TfLiteSmithCreate.restype = ctypes.c_void_p
    library.TfLiteSmithTakeError.restype = ctypes.c_char_p
    suite = conformance.Suite(opset.runtime_ops(pinned), pinned, xnnpack=True)
    verdicts = defaultdict(set)
    for node in {id(node): node for node, _ in suite.cases.values()}.values():
        if node.before or node.subgraphs or node.op not in pinned.builtin:
            continue
        for kind in TYPES.split():
            generator = Generator(pinned)
            try:
                generator.add("case", node, kind)
            except ValueError:  # The type cannot hold this case's extreme values.
                continue
            data = generator.content()
            (made,) = reader.parse("case", memoryview(data), pinned).nodes()
            verdicts[node.op, kernel_types.describe_types(made)].add(_is_refused(library, data))
    refused = defaultdict(list)
    for (op, types), own in sorted(verdicts.items()):
        if own == {True}:
            refused[op].append(types)
    return kernel_types.Table(pinned.tensorflow, {op: tuple(own) for op, own in refused.items()})


def _is_refused(library, data):
    """Whether a model is refused for its types. One that crashes is not."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1
    faulthandler.disable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    made = library.TfLiteSmithCreate(None, data, ctypes.c_size_t(len(data)), 1, 0)
    session = ctypes.c_void_p(made)
    fails = not library.TfLiteSmithSubgraphCount(session) or library.TfLiteSmithAllocate(
        session, None
    )
    fails = fails or library.TfLiteSmithInvoke(session, 0) & 1
    os._exit(bool(fails and ABOUT_A_TYPE.search(library.TfLiteSmithTakeError(session))))


if __name__ == "__main__":
    table = learn(Path(sys.argv[1]))
    rows = "".join(f"{op} = {json.dumps(types)}\n" for op, types in table.refused.items())
    kernel_types.FILE.write_text(
        f'{HEADER}\ntensorflow = "{table.tensorflow}"\n\n[refused]\n{rows}'
    )
