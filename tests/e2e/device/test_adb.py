"""`device` with the real adb client. The phone runs this machine's build under Android's name."""

import json

import pytest

from litesmith.core import manifest, targets
from tests.support import builds


@pytest.fixture
def android(built):
    if built.name != "linux-x86_64":
        pytest.skip("the stand-in phone is an x86-64 one")
    folder = built.rename("dist/android-x86_64")
    changes = {"target": folder.name, "minimum_os": "Android API 21", "proofs": []}
    stored = json.loads((folder / manifest.NAME).read_text())
    (folder / manifest.NAME).write_text(json.dumps(stored | changes | {"evidence": "inspected"}))
    return folder


@pytest.mark.parametrize("old", [False, True])
def test_the_only_phone_proves_and_times_the_build_for_its_abi(cli, adb, android, example, old):
    linux = builds.copy(example, android.parent)
    phone = adb.plug("R58M", old=old)
    (phone.storage / "mine").mkdir()
    result = cli("device", "--rounds", "3")
    assert result.code == 0, result.err
    built = manifest.read(android)
    (proof,) = built.proofs
    assert (built.evidence, proof.cpu) == ("emulated", "Stand-in, API 30")
    assert (proof.device.model, proof.device.connection) == ("Stand-in", "adb")
    assert [(run.outcome, run.latency.rounds) for run in proof.runs] == [("agrees", 3)]
    assert manifest.read(linux) == manifest.read(example)
    assert [path.name for path in phone.storage.iterdir()] == ["mine"]


def test_a_linux_board_with_adb_gets_the_linux_build(cli, adb, built):
    adb.plug("rock", properties={})
    assert cli("device").code == 0
    assert manifest.read(built).proofs[-1].device.cpu == targets.host().arch


@pytest.mark.parametrize("old", [False, True])
def test_a_failing_program_gives_its_own_exit_code(cli, adb, android, old):
    phone = adb.plug("R58M", old=old)
    builds.replace_runner(android, "echo It broke >&2; exit 7")
    result = cli("device")
    assert (result.code, "It broke" in result.err) == (7, True)
    assert builds.outcomes(android) == {"failed"}
    assert not [*phone.storage.iterdir()]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("/dev/null", "noexec"),
        ("kill -9 $$", "out of memory"),
        ("echo ./runner: not executable: 64-bit ELF file; exit 1", "cannot run this build"),
    ],
)
def test_a_phone_that_will_not_run_it_is_not_the_builds_fault(cli, adb, android, script, message):
    adb.plug("R58M")
    builds.replace_runner(android, script)
    result = cli("device")
    assert (result.code, message in result.err) == (1, True), result.err
    assert not manifest.read(android).proofs


def test_a_pass_elsewhere_does_not_hide_a_failure(cli, adb, android, monkeypatch):
    adb.plug("first")
    adb.plug("second").properties["ro.product.model"] = "Another"
    real = builds.replace_runner(android, "exit 7")
    assert cli("device", "--serial", "first").code == 7
    next(android.glob("proof/runner-*")).write_bytes(real)
    assert cli("device", "--serial", "second").code == 0
    monkeypatch.setenv("ANDROID_SERIAL", "first")
    assert "Stand-in" in cli("verify").err
    assert cli("device").code == 0
    assert builds.outcomes(android) == {"agrees"}


def test_several_phones_need_a_serial(cli, adb, android, monkeypatch):
    assert "adb lists no device" in cli("device").err
    adb.plug("first", state="offline")
    adb.plug("second").properties["ro.boot.qemu"] = "0"
    result = cli("device")
    assert result.code == 2
    assert all(text in result.err for text in ("first (offline), second", "--serial"))
    assert "It lists first" in cli("device", "--serial", "third").err
    monkeypatch.setenv("ANDROID_SERIAL", "first")
    assert "first is offline" in cli("device").err
    assert cli("device", "--serial", "second").code == 0
    assert manifest.read(android).evidence == "ran"


@pytest.mark.parametrize(
    ("traits", "message"),
    [
        ({"state": "offline"}, "R58M is offline"),
        ({"state": "unauthorized"}, "allow USB debugging"),
        ({"state": "no permissions (user in plugdev group); see [a page]"}, "udev"),
        ({"state": "recovery"}, "not ready (recovery)"),
        ({"full": True}, "R58M is full"),
        ({"unplug_at": "getprop"}, "was lost"),
        ({"unplug_at": r"\.so$"}, "was lost"),
        ({"unplug_at": r"\./runner"}, "was lost"),
        ({"unplug_at": r"\./runner", "old": True}, "was lost"),
        ({"unplug_at": r"/1\.outputs$"}, "was lost"),
    ],
    ids=str,
)
def test_a_phones_fault_is_named_and_not_recorded(cli, adb, android, traits, message):
    adb.plug("R58M", **traits)
    result = cli("device")
    assert (result.code, message in result.err) == (1, True), result.err
    assert not manifest.read(android).proofs


@pytest.mark.parametrize(
    ("properties", "remedy"),
    [
        ({"ro.product.cpu.abilist": "arm64-v8a,armeabi-v7a"}, "--target android-arm64-v8a."),
        ({"ro.build.version.sdk": "19"}, "--target android-x86_64 --android-api 19."),
        ({"ro.product.cpu.abilist": "riscv64"}, "no target"),
    ],
)
def test_a_phone_that_runs_no_build_gets_nothing(cli, adb, android, properties, remedy):
    phone = adb.plug("R58M")
    phone.properties |= properties
    result = cli("device")
    assert (result.code, remedy in result.err) == (2, True), result.err
    assert not [*phone.storage.iterdir()]


def test_verify_uses_only_a_phone_that_is_named(cli, adb, android, monkeypatch):
    phone = adb.plug("R58M")
    monkeypatch.delenv("LITESMITH_ANDROID_SYSTEMS", raising=False)
    assert (cli("verify").code, manifest.read(android).evidence) == (0, "inspected")
    monkeypatch.setenv("ANDROID_SERIAL", "R58M")
    assert (cli("verify").code, manifest.read(android).evidence) == (0, "emulated")
    assert not [*phone.storage.iterdir()]


@pytest.mark.parametrize(("flags", "tool"), [([], "adb"), (["--ssh", "127.0.0.1"], "ssh")])
def test_a_missing_program_is_exit_3(cli, built, monkeypatch, flags, tool):
    monkeypatch.setenv("PATH", "")
    result = cli("device", *flags)
    assert (result.code, f"{tool} is not installed" in result.err) == (3, True)
