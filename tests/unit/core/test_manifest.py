import json
from pathlib import Path

import pytest

from litesmith.core import manifest
from litesmith.core.manifest import Proof
from litesmith.system.errors import InputError

STORED = Path(__file__).parents[2] / "data" / "manifest-format-1.json"


def without_new_keys(again, stored):
    if isinstance(stored, dict):
        return {key: without_new_keys(again[key], stored[key]) for key in stored}
    if isinstance(stored, list):
        return [without_new_keys(*pair) for pair in zip(again, stored, strict=True)]
    return again


def test_format_1_opens_whole():
    stored = json.loads(STORED.read_text())
    again = json.loads(manifest.encode(manifest.parse(stored, "stored")))
    assert without_new_keys(again, stored) == stored


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(InputError, match="format 2"):
        manifest.parse({"format": 2}, "later")


@pytest.mark.parametrize(
    ("proofs", "summary"),
    [
        ([], "inspected"),
        ([("a", "ran"), ("a", "emulated")], "ran"),
        ([("a", "ran"), ("b", "emulated")], "emulated"),
        ([("a", "ran"), ("b", "inspected")], "inspected"),
    ],
)
def test_evidence_is_that_of_the_weakest_slice(proofs, summary):
    assert manifest.weakest_slice(Proof(s, None, None, e) for s, e in proofs) == summary


@pytest.mark.parametrize(
    "keys", [{"armnn": None}, {"delegates": ["armnn"], "armnn": {"backends": ["CpuRef"]}}]
)
def test_a_delegates_options_are_kept_under_its_name(keys):
    stored = json.loads(STORED.read_text()) | keys
    parsed = manifest.parse(stored, "stored")
    assert parsed.delegate_options == {"armnn": keys["armnn"]}
    assert without_new_keys(json.loads(manifest.encode(parsed)), stored) == stored


@pytest.mark.parametrize(
    ("keys", "waived_rules", "minimum_os"),
    [
        ({}, ("interposable-symbols",), "glibc 2.17"),
        ({"standard": 1, "minimum_os": "glibc 2.28"}, (), "glibc 2.28"),
    ],
)
def test_an_upgrade_fills_in_only_what_is_absent_and_lasts(keys, waived_rules, minimum_os):
    parsed = manifest.parse(json.loads(STORED.read_text()) | keys, "stored")
    assert (parsed.waived_rules, parsed.minimum_os) == (waived_rules, minimum_os)
    assert manifest.parse(json.loads(manifest.encode(parsed)), "written again") == parsed
