"""Builds a runtime for digits.tflite, and serves this folder's page with it on this machine.

python examples/web/serve.py [PORT]
"""

import shutil
import sys
import tempfile
from contextlib import chdir, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from litesmith import cli

HERE = Path(__file__).resolve().parent
MODEL = HERE.parent / "digits.tflite"


def main(port: str = "8000") -> int:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if failed := cli.main(["build", "--model", str(MODEL), "--package", "web"]):
            return failed
        (package,) = Path("dist/packages").iterdir()
        shutil.copytree(HERE, "site", ignore=shutil.ignore_patterns("*.py"))
        shutil.copy(MODEL, "site")
        shutil.unpack_archive(package, "site")
        handler = partial(SimpleHTTPRequestHandler, directory="site")
        with ThreadingHTTPServer(("127.0.0.1", int(port)), handler) as server:
            print(
                f"Open http://127.0.0.1:{server.server_port}/ and press Ctrl-C to stop.", flush=True
            )
            with suppress(KeyboardInterrupt):
                server.serve_forever()
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
