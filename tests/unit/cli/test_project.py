from pathlib import Path

from tests.support import graphs


def test_init_finds_models_and_writes_settings_that_build(cli):
    model = graphs.one_op("TANH").save(Path("Assets", "l'été #1", "m.tflite"))
    graphs.one_op("ABS").save(Path(".venv", "other.tflite"))
    assert cli("init").code == 0
    assert cli("plan", "--json").json()["models"] == [str(model)]


def test_init_keeps_existing_settings(cli):
    Path("litesmith.toml").write_text("jobs = 1")
    assert cli("init").code == 2
    assert Path("litesmith.toml").read_text() == "jobs = 1"
