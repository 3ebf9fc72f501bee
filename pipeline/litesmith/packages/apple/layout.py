"""What Apple's linker does in every dynamic library for iOS, and other linkers may not."""

from collections.abc import Iterator
from itertools import pairwise

from litesmith.binaries.macho import Layout


def differences(layout: Layout, *, is_encrypted: bool) -> Iterator[str]:
    """A sentence for each difference. The App Store encrypts code for devices, page by page."""
    page = layout.page_size
    if layout.names_loader:
        yield "It has LC_LOAD_DYLINKER, which is only for programs."
    for segment, following in pairwise(layout.segments):
        ends = (segment.address + segment.memory_size, segment.offset + segment.file_size)
        if segment.memory_size % page or segment.file_size % page:
            yield f"Its segment {segment.name} is not a whole number of pages."
        elif following.file_size and ends != (following.address, following.offset):
            yield f"Its segment {following.name} does not start where {segment.name} ends."
    if not is_encrypted:
        return
    code_end = layout.segments[0].file_size if layout.segments else 0
    if layout.encrypted is None:
        yield "It has no LC_ENCRYPTION_INFO_64."
    elif layout.encrypted.start % page or layout.encrypted.stop % page:
        yield "The range to encrypt is not a whole number of pages."
    elif layout.encrypted.start < page or layout.encrypted.stop > code_end:
        yield "The range to encrypt takes in its header, or more than its code."
