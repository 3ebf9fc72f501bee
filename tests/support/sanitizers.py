"""Flags for ASan and UBSan. zig's clang adds the checks, and gcc has the runtimes."""

import shutil
import subprocess
from pathlib import Path

ADDRESS = ("-fsanitize=address", "-fno-omit-frame-pointer", "-Xclang", "-O1")
# They are spelt out because zig takes the word `undefined` for an option of its own.
UNDEFINED = (
    "-fsanitize=alignment,array-bounds,bool,builtin,enum,float-cast-overflow",
    "-fsanitize=integer-divide-by-zero,nonnull-attribute,pointer-overflow,return,shift",
    "-fsanitize=null,object-size,signed-integer-overflow,unreachable,vla-bound",
    "-fno-sanitize-recover=all",
    "-Wno-pass-failed",  # The checks keep some loops from being unrolled.
)


def headers(gcc, folder):
    """The flag for the runtimes' headers. They are copied, as gcc's others would hide clang's."""
    include = subprocess.check_output([gcc, "-print-file-name=include"], text=True).strip()
    shutil.copytree(Path(include, "sanitizer"), folder / "sanitizer", dirs_exist_ok=True)
    return f"-I{folder}"


def missing_function(folder):
    """A source to link. libc++ describes its deques to ASan with a function that gcc 12's lacks."""
    source = folder / "deques.c"
    source.write_text("void __sanitizer_annotate_double_ended_contiguous_container(void) {}\n")
    return str(source)


def runtimes(gcc):
    """What to link. It must come before any other library."""
    questions = (f"-print-file-name=lib{name}.so" for name in ("asan", "ubsan"))
    answers = (subprocess.check_output([gcc, question], text=True) for question in questions)
    return tuple(str(Path(answer.strip()).resolve(strict=True)) for answer in answers)
