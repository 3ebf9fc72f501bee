"""Models in, proven runtimes out.

The public interface is the command line. From Python, call `litesmith.cli.main`.
"""

__version__ = "0.2.0"
