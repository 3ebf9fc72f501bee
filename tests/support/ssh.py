"""A board that is this machine: a real sshd on loopback, behind a cable that can be pulled."""

import contextlib
import getpass
import os
import select
import shlex
import socket
import socketserver
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from tests.support import servers

_NOBODY = 65534
_SETTINGS = """
ListenAddress 127.0.0.1:{port}
HostKey {home}/host
AuthorizedKeysFile {home}/user.pub
ForceCommand {as_user} sh {home}/login
KbdInteractiveAuthentication no
PasswordAuthentication no
PidFile none
StrictModes no
"""
_LOGIN = """
printf "Welcome to the board"
export TMPDIR={storage} PATH={home}/bin:$PATH
exec sh -c "$SSH_ORIGINAL_COMMAND"
"""


class Cable(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.port = port
        self.is_pulled = lambda: False


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with (
            socket.create_connection(("127.0.0.1", self.server.port)) as board,
            contextlib.suppress(ConnectionError),
        ):
            other = {board: self.request, self.request: board}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self.server.is_pulled():
                for end in select.select([*other], [], [], 0.05)[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    other[end].sendall(data)


@dataclass(frozen=True)
class Board:
    home: Path
    cable: Cable

    @property
    def storage(self):
        """Its temporary folder."""
        return self.home / "tmp é's"

    def flags(self, **changes):
        """How `litesmith device` reaches it, with none of this user's keys or known hosts."""
        options = {
            "Hostname": "127.0.0.1",
            "Port": self.cable.server_address[1],
            "ProxyCommand": "none",
            "IdentityFile": self.home / "user",
            "IdentitiesOnly": "yes",
            "HostKeyAlias": "board",
            "UserKnownHostsFile": self.home / "known",
            **changes,
        }
        given = (f"--ssh-option={key}={value}" for key, value in options.items())
        return ["--ssh", f"{getpass.getuser()}@127.0.0.1", *given]

    def replace(self, program, script):
        (self.home / "bin" / program).write_text(f"#!/bin/sh\n{script}\n")
        (self.home / "bin" / program).chmod(0o755)


@contextlib.contextmanager
def board(sshd):
    with tempfile.TemporaryDirectory() as name:
        home, port, as_user = Path(name), servers.free_port(), ""
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", home / key], check=True)
        (home / "known").write_text(f"board {(home / 'host.pub').read_text()}")
        with Cable(port) as cable:
            made = Board(home, cable)
            for folder in (made.storage, home / "bin"):
                folder.mkdir()
            if os.geteuid() == 0:  # Nothing on the board may need root.
                as_user = f"setpriv --reuid={_NOBODY} --regid={_NOBODY} --clear-groups"
                home.chmod(0o755)
                os.chown(made.storage, _NOBODY, _NOBODY)
                Path("/run/sshd").mkdir(exist_ok=True)  # Debian's makes this when it is started.
            login = _LOGIN.format(storage=shlex.quote(str(made.storage)), home=home)
            (home / "login").write_text(login)
            (home / "settings").write_text(_SETTINGS.format(port=port, home=home, as_user=as_user))
            threading.Thread(target=cable.serve_forever, args=(0.05,), daemon=True).start()
            try:
                with servers.running([sshd, "-De", "-f", home / "settings"], port):
                    yield made
            finally:
                cable.shutdown()
