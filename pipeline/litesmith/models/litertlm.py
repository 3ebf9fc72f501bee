"""Finds the models in a `.litertlm` bundle. LiteRT-LM has its layout, as a FlatBuffers schema."""

from litesmith.models import reader
from litesmith.models.flatbuffer import Buffer, MalformedError
from litesmith.system.errors import InputError

MAGIC = b"LITERTLM"

_MAJOR_VERSION = 1
_HEADER_END_AT, _HEADER_AT = 24, 32
_SECTION_METADATA, _OBJECTS = 1, 0
_BEGIN_OFFSET, _END_OFFSET, _DATA_TYPE = 1, 2, 3
_MODEL, _WEIGHTS = 3, 7


def models(path: str, data: memoryview) -> dict[str, memoryview]:
    """The bytes of each model, by a name with the number of its section. Nothing is copied."""
    try:
        sections = _sections(path, Buffer(data))
    except MalformedError as error:
        raise reader.damaged(path, error) from None
    if any(kind == _WEIGHTS for kind, _ in sections):
        raise InputError(
            f"{path} keeps its weights apart from its models, which only LiteRT-LM can load.",
            "Export it with the weights inside the models.",
        )
    found = {
        f"section-{number}.tflite": content
        for number, (kind, content) in enumerate(sections)
        if kind == _MODEL
    }
    if not found:
        raise InputError(f"{path} is a LiteRT-LM bundle with no model.", "Name one that has some.")
    return found


def _sections(path: str, file: Buffer) -> list[tuple[int, memoryview]]:
    """The type and the content of each section."""
    (version,) = file.read("I", len(MAGIC))
    if version != _MAJOR_VERSION:
        raise InputError(
            f"{path} is a LiteRT-LM bundle of version {version}, and Litesmith reads version 1.",
            "Unpack it with LiteRT-LM's tools, and name its .tflite files.",
        )
    (header_end,) = file.read("Q", _HEADER_END_AT)
    listing = Buffer(file.data[_HEADER_AT:header_end]).root().table(_SECTION_METADATA)
    sections = []
    for section in listing.tables(_OBJECTS) if listing else ():
        begin, end = section.integer(_BEGIN_OFFSET, "Q"), section.integer(_END_OFFSET, "Q")
        file.check(begin, end - begin)
        sections.append((section.integer(_DATA_TYPE, "B"), file.data[begin:end]))
    return sections
