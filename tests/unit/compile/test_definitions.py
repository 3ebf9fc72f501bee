from pathlib import Path

import pytest

from litesmith.compile.objects import definitions

SOURCES = {
    "builtin.cc": "namespace tflite::builtin {\nMACRO(x)\n\nT* Register_X() {\n  return f();\n}\n}",
    "custom.cc": "namespace tflite {\nnamespace custom {\nT*\nRegister_X() { return 0; }\n}\n}",
    "user.cc": "T* Register_X();\nstatic void Hidden() {}\n// void Gone() {}\n",
    "class.cc": "namespace tflite {\ntemplate <class T>\nBox<T>::Box(int n)\n  : n_(n) {}\n}",
    "table.c": "ALIGN(64) const float xnn_table[2] = {\n  1, 2};\n",
    "kernel.S": "BEGIN_FUNCTION xnn_gemm__asm\n  ret\n",
    "utils.cc": '#include "utils_inline.h"\nDEFINE(xnn_by_macro)\n',
}


@pytest.fixture
def files():
    for name, text in SOURCES.items():
        Path(name).write_text(text)
    outlines = {name: definitions.outline(text) for name, text in SOURCES.items()}
    return definitions.Finder(outlines, {name: Path(name) for name in SOURCES})


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        ("_ZN6tflite7builtin10Register_XEv", ["builtin.cc", "custom.cc"]),
        ("tflite::custom::Register_X", ["custom.cc", "builtin.cc"]),
        ("_ZN6tflite3BoxIfEC1Ei", ["class.cc"]),
        ("_ZTVN6tflite3BoxIfEE", ["class.cc"]),
        ("_ZN6tflite5utils3SumEv", ["utils.cc"]),
        ("xnn_table", ["table.c"]),
        ("xnn_gemm__asm", ["kernel.S"]),
        ("Hidden", []),
        ("Gone", []),
        ("_ZNSt3__15mutex4lockEv", []),
    ],
)
def test_candidates(files, symbol, expected):
    assert files.candidates(symbol) == expected


def test_only_the_sources_own_names_are_searched_for_as_text(files):
    assert [*files.mentions("xnn_by_macro")] == ["utils.cc"]
    assert [*files.mentions("ret")] == []
