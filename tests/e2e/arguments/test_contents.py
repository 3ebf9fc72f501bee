"""What the sweep cannot derive from a type: arguments that are wrong in what they point to."""

import subprocess
import sys
from pathlib import Path

import pytest

from litesmith.system import resources
from tests.support import builds, graphs

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the commands are for Unix")


@pytest.fixture(scope="module")
def run(need, full, tmp_path_factory):
    """Runs one case of contents.c."""
    program, library = tmp_path_factory.mktemp("contents") / "a.out", builds.library(full)
    command = [need("cc"), Path(__file__).with_name("contents.c"), "-I", full / "include", library]
    subprocess.run([*command, f"-Wl,-rpath,{library.parent}", "-o", program], check=True)
    return lambda case, model: subprocess.check_output([program, case, model], timeout=60)


def gather(count, indices):
    graph = graphs.Graph()
    given = graph.input((count,), "string")
    chosen = graph.constant(indices, "int32")
    graph.op("GATHER", [given, chosen], graph.output((len(indices),), "string"))
    return graph.save(Path("model.tflite"))


def test_unset_and_malformed_strings_are_refused_by_each_way_to_invoke(run):
    assert run("Strings", gather(2, [1])) == b"done\n"


def test_a_string_input_with_no_elements_need_not_be_set(run):
    assert run("NoStrings", gather(0, [])) == b"done\n"


@pytest.mark.parametrize(
    "case", ["Shapes", "Copies", "Threads", "Reporter", "NamelessOperator", "SessionOps"]
)
def test_on_the_example_model(run, case):
    assert run(case, resources.EXAMPLE_MODEL) == b"done\n"
