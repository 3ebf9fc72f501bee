"""Real servers on loopback: Gitea for GitHub's API and for npm, and devpi for PyPI."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import sysconfig
import tempfile
import threading
import time
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path

import requests

_START_SECONDS = 120
_NOBODY = 65534

_GITEA_SETTINGS = """
RUN_MODE = prod
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[attachment]
ALLOWED_TYPES = */*
[cron.update_checker]
ENABLED = false
"""


@dataclass(frozen=True)
class Server:
    url: str
    user: str
    token: str


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def serving(handler):
    """Runs an HTTP server with this request handler, in a thread."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@contextlib.contextmanager
def running(command, address, **options):
    """Waits until a URL answers, or a port on loopback is open."""
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log, **options) as child,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(address):
                if child.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read().decode()}")
                time.sleep(0.2)
            yield
        finally:
            child.kill()


def _answers(address):
    try:
        if isinstance(address, int):
            socket.create_connection(("127.0.0.1", address)).close()
            return True
        return requests.get(address, timeout=5).ok
    except OSError:
        return False


@contextlib.contextmanager
def gitea(program):
    with tempfile.TemporaryDirectory() as home:
        port, settings = free_port(), Path(home, "app.ini")
        settings.write_text(_GITEA_SETTINGS.format(home=Path(home).as_posix(), port=port))
        options = {"cwd": home, "env": {**os.environ, "HOME": home}}
        if hasattr(os, "geteuid") and os.geteuid() == 0:  # Gitea refuses to run as root.
            program = shutil.copy(program, home)
            for path in (home, settings):
                os.chown(path, _NOBODY, _NOBODY)
            options |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
            options["env"] |= {"USER": "nobody", "PATH": os.defpath}
        command, url = [program, "--config", settings], f"http://127.0.0.1:{port}"
        with running([*command, "web"], f"{url}/api/v1/version", **options):
            create = "admin user create --username acme --email acme@example.test --random-password"
            create += " --must-change-password=false --access-token --access-token-scopes all"
            said = subprocess.check_output([*command, *create.split()], text=True, **options)
            yield Server(url, "acme", said.split("successfully created... ")[1].split()[0])


@contextlib.contextmanager
def devpi():
    """The server's URL is that of an index which, like PyPI, never replaces a file."""
    scripts = Path(sysconfig.get_path("scripts"))
    with tempfile.TemporaryDirectory() as home:
        port, password = free_port(), secrets.token_hex(8)
        place, url = ["--serverdir", f"{home}/data"], f"http://127.0.0.1:{port}"
        subprocess.run(
            [scripts / "devpi-init", *place, "--no-root-pypi", "--root-passwd", password],
            check=True,
            capture_output=True,
        )
        command = [scripts / "devpi-server", *place, "--offline-mode", f"--listen=127.0.0.1:{port}"]
        with running(command, f"{url}/+api"):
            index, root = f"{url}/root/index", ("root", password)
            requests.put(index, json={"volatile": False, "bases": []}, auth=root).raise_for_status()
            yield Server(f"{index}/", *root)


def gitea_api(hub, method, path, **options):
    headers = {"Authorization": f"token {hub.token}"}
    reply = requests.request(method, f"{hub.url}/api/v1/{path}", headers=headers, **options)
    reply.raise_for_status()
    return reply.json()
