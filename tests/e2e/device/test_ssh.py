"""`device` with the real ssh and sshd."""

import json
import signal
import subprocess
import sys
import time

import psutil
import pytest

from litesmith.core import manifest
from tests.support import builds, servers


def test_a_build_is_proved_timed_and_recorded(cli, board, built):
    (board.storage / "mine.txt").write_text("kept")
    earlier = manifest.read(built).proofs
    result = cli("device", *board.flags(), "--rounds", "5", "--threads", "2")
    assert result.code == 0, result.err
    *kept, proof = manifest.read(built).proofs
    (run,) = proof.runs
    assert (tuple(kept), proof.evidence, proof.device.connection) == (earlier, "ran", "ssh")
    assert (run.outcome, run.latency.rounds, run.latency.threads) == ("agrees", 5, 2)
    assert run.delegated
    assert run.latency.median_ms > 0
    assert all(text in result.out for text in (proof.device.model, "agrees with", " ms"))
    assert [path.name for path in board.storage.iterdir()] == ["mine.txt"]
    assert "127.0.0.1" not in (built / manifest.NAME).read_text()

    assert cli("verify").code == 0
    assert proof in manifest.read(built).proofs
    assert cli("package", "c").code == 0


@pytest.mark.slow
def test_a_failing_program_gives_its_own_exit_code(cli, board, built):
    """255 is also what ssh gives for its own failures."""
    real = builds.replace_runner(built, "echo It broke >&2; exit 255")
    result = cli("device", *board.flags())
    assert (result.code, "It broke" in result.err) == (255, True)
    assert manifest.read(built).proofs[-1].runs[0].exit_code == 255
    assert "failed its proof" in cli("package", "c").err
    assert not [*board.storage.iterdir()]

    next(built.glob("proof/runner-*")).write_bytes(real)
    assert cli("device", *board.flags()).code == 0
    assert manifest.read(built).evidence == "ran"


def test_a_wrong_answer_fails_and_is_not_timed(cli, board, built):
    expected = built / "proof" / "1.expected"
    expected.write_bytes(expected.read_bytes()[:-1] + b"\x40")
    result = cli("device", *board.flags())
    assert (result.code, "is off by" in result.err) == (1, True)
    assert manifest.read(built).proofs[-1].runs[0].latency is None


@pytest.mark.parametrize("moment", ["copying", "running"])
def test_a_lost_connection_is_not_held_against_the_build(cli, board, built, moment):
    before = (built / manifest.NAME).read_bytes()
    builds.replace_runner(built, "touch started; sleep 2")
    sign = "*/*.so" if moment == "copying" else "*/started"
    board.cable.is_pulled = lambda: any(board.storage.glob(sign))
    result = cli("device", *board.flags())
    assert (result.code, "was lost" in result.err) == (1, True)
    assert f"{next(board.storage.iterdir())} is left" in result.err
    assert (built / manifest.NAME).read_bytes() == before


@pytest.mark.parametrize("moment", ["copying", "running"])
def test_a_full_board_is_named(cli, board, built, moment):
    before = (built / manifest.NAME).read_bytes()
    if moment == "copying":
        board.replace("cat", "exec /bin/cat > /dev/full")
    else:
        builds.replace_runner(built, "exit 2")
        board.replace("dd", "exec /bin/dd if=/dev/zero of=/dev/full count=1")
    result = cli("device", *board.flags())
    assert (result.code, "is full" in result.err, "--remote-dir" in result.err) == (1, True, True)
    assert (built / manifest.NAME).read_bytes() == before
    assert not [*board.storage.iterdir()]


@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", -15)])
def test_a_signal_stops_the_program_and_removes_its_folder(board, built, name, code):
    builds.replace_runner(built, 'echo $$ > "$TMPDIR/started"; exec sleep 600')
    command = [sys.executable, "-m", "litesmith", "device", *board.flags()]
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as tool:
        while not (said := "".join(path.read_text() for path in board.storage.glob("*/started"))):
            assert tool.poll() is None
            time.sleep(0.05)
        program = psutil.Process(int(said))
        tool.send_signal(getattr(signal, name))
    assert (tool.returncode, [*board.storage.iterdir()]) == (code, [])
    program.wait(30)


def test_the_users_folder_is_only_a_name(cli, board, built):
    parent = board.storage / "-a $(touch b) 'c'"
    result = cli("device", *board.flags(), f"--remote-dir={parent}")
    assert (result.code, "No folder could be made" in result.err) == (2, True)
    parent.mkdir()
    parent.chmod(0o777)
    builds.replace_runner(built, "pwd >&2; exit 9")
    result = cli("device", *board.flags(), f"--remote-dir={parent}")
    assert (result.code, f"{parent}/litesmith-" in result.err) == (9, True)
    assert [*board.storage.rglob("*")] == [parent]


def test_each_refusal_has_its_remedy(cli, board, built):
    for changes, code, message in (
        ({"Port": servers.free_port()}, 1, "is offline"),
        ({"IdentityFile": board.home / "host"}, 1, "ssh-copy-id"),
        ({"HostKeyAlias": "stranger"}, 1, "host key"),
        ({"Nonsense": "1"}, 2, "nonsense"),
    ):
        result = cli("device", *board.flags(**changes))
        assert (result.code, message in result.err) == (code, True), result.err


def test_the_build_is_picked_for_the_board(cli, board, built):
    other = built.rename("dist/linux-armv7")
    stored = json.loads((other / manifest.NAME).read_text())
    (other / manifest.NAME).write_text(json.dumps(stored | {"target": other.name}))
    result = cli("device", *board.flags())
    assert (result.code, f"--target {built.name}." in result.err) == (2, True)


def test_a_changed_library_is_not_sent(cli, board, built):
    builds.library(built).write_bytes(b"")
    assert "not the file in the manifest" in cli("device", *board.flags()).err
