"""Compiles the loader of EGL and OpenGL ES, with a forwarder for each function of their headers."""

import re
from pathlib import Path

from litesmith.compile.objects.compiler import Compiler
from litesmith.toolchain.ninja import Step

_LOADER = "gpu/gl_loader.c"
_HEADERS = ("include/EGL/egl.h", "include/GLES3/gl32.h")
_PROTOTYPE = re.compile(
    r"(?m)^(?:EGLAPI|GL_APICALL) (.*?)(?:EGLAPIENTRY|GL_APIENTRY) (\w+) \((.*)\);"
)
_WRITTEN_OUT = ("eglGetDisplay", "eglGetError")


def loader(compiler: Compiler) -> Step:
    """The step that compiles the loader."""
    forwarders = _forwarders(compiler.trees["khronos"].path)
    folder = compiler.ninja.generated({"gl_functions.inc": forwarders})
    options = [f"-I{compiler.location('khronos/include')}", "-DEGL_NO_PLATFORM_SPECIFIC_TYPES"]
    return compiler.binding(_LOADER, "plain", [*options, f"-I{folder}", "-DKHRONOS_STATIC"])


def _forwarders(root: Path) -> str:
    lines = []
    for header in _HEADERS:
        for result, name, parameters in _PROTOTYPE.findall((root / header).read_text("utf-8")):
            arguments = (
                "" if parameters == "void" else ", ".join(re.findall(r"(\w+)(?:,|$)", parameters))
            )
            if name not in _WRITTEN_OUT:
                lines.append(f"FORWARD({result}, {name}, ({parameters}), ({arguments}))\n")
    return "".join(lines)
