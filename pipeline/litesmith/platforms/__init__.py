"""All code that differs by system: the binary formats, and the drivers of the compilers."""
