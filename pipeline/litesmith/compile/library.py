"""Finds and compiles the objects of one shared library, and finishes it once it is linked."""

import re
from collections.abc import Sequence
from dataclasses import replace

from litesmith.compile import guards, interface, schema
from litesmith.compile.interface import Interface
from litesmith.compile.linking import sizes
from litesmith.compile.objects import closure
from litesmith.compile.objects.compiler import Compiler, File
from litesmith.compile.results import Library
from litesmith.compile.tailoring.tailor import Tailor
from litesmith.toolchain.ninja import Step

_NATIVE_METHOD = re.compile(r"\b(Java_\w+)\(")


def runtime_interface(compiler: Compiler, *, xnnpack: bool) -> Interface:
    """The core library's headers and functions."""
    names = list(compiler.recipe.headers)
    if xnnpack:
        names += compiler.recipe.xnnpack_headers
    names += compiler.select(compiler.recipe.feature_headers)
    public = interface.read([compiler.trees["tensorflow"].path], names)
    if chosen := compiler.select(compiler.recipe.only_exports):
        return replace(public, functions=tuple(sorted(chosen)))
    return public


def native_methods(compiler: Compiler, part: str) -> list[str]:
    """The JNI functions that the files of one part of the recipe define."""
    sources = (compiler.read(file) for file in compiler.files if file.group.part == part)
    return sorted({name for text in sources for name in _NATIVE_METHOD.findall(text)})


def objects(
    compiler: Compiler, public: Interface, glue: Sequence[Step], users: Sequence[str] = ()
) -> dict[str, str]:
    """Compiles all that the public functions, our `glue` and the user's objects need.

    Returns the objects in link order, each with its line in the size report.
    """
    request, ninja, host = compiler.request, compiler.ninja, compiler.for_host()
    always = list(glue)
    replacements = compiler.select(compiler.recipe.replacements)
    if not users:
        replacements += compiler.select(compiler.recipe.replacements_without_exceptions)
    always += (compiler.binding(name, "plain") for name in replacements)
    always += (compiler.step(file) for file in compiler.files if file.group.always)
    support = compiler.driver.support(ninja)
    # The schema tool is not needed yet, but other cores are idle while headers are precompiled.
    early = schema.tool_steps(host) if request.xnnpack else []
    ninja.run([*always, *support, *early])

    # The same header with XNNPACK and without, so that both kinds of build share their objects.
    whole = runtime_interface(compiler, xnnpack=True)
    visibility = ninja.generated(whole.visibility_files())
    guard = guards.Guards(whole.functions)
    tailor = Tailor(compiler, request.catalog, request.ops)

    def step_for(file: File) -> Step:
        extra, text = [], tailor.text(file)
        if file.group.exports:
            extra += [f"-I{visibility}", "-include", "visibility.h"]
            unguarded = text or compiler.read(file)
            if (guarded := guard.added_to(unguarded)) != unguarded:
                text = guarded
                extra += ["-include", f"{compiler.glue([guards.HEADER])}/{guards.HEADER}"]
        if file.group.schema:
            extra.append(f"-I{schema.include_folder(host, compiler.recipe.xnnpack_schema)}")
        if file.group.jni:
            extra += _jni_includes(compiler)
        return compiler.step(file, extra, text)

    roots = [*(step.output for step in always), *users]
    needed = closure.resolve(compiler, roots, public.functions, step_for)
    guard.check_all_met(public.functions)
    parts = {item.path: _part(item.file, tailor) for item in needed}
    return parts | {step.output: sizes.LANGUAGE_RUNTIME for step in support}


def finished(compiler: Compiler, link_step: Step, public: Interface) -> Library:
    """Runs a link step, and returns its library as it ships, with its symbols."""
    compiler.ninja.link(link_step)
    image, symbols = compiler.format.split_symbols(compiler.ninja.path(link_step))
    return Library(image, public.functions, compiler.target.minimum_os, symbols)


def _jni_includes(compiler: Compiler) -> list[str]:
    folders = [compiler.location("tensorflow-extras"), compiler.glue(["stubs/jni.h"]) + "/stubs"]
    return [f"-I{folder}" for folder in folders]


def _part(file: File | None, tailor: Tailor) -> str:
    """A file's line in the size report."""
    if file is None:
        return "op table and your own ops"
    ops = tailor.ops_in(file)
    return f"op {', '.join(ops)}" if ops else file.group.part
