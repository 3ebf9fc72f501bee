import pytest

from litesmith import toolchain
from litesmith.compile.tailoring import pruning, resolver, rewriting, tailor
from litesmith.core import catalog, opset
from litesmith.system.errors import BuildError


def test_only_the_chosen_labels_go_and_lines_keep_their_numbers():
    text = "case kA:\n  [[fallthrough]];\ncase kB:\n  f(kB);\ncase kBB:"
    assert tailor.without_cases(text, "k", lambda name: name == "B") == (
        "case kA:\n  ;\n;\n  f(kB);\ncase kBB:"
    )
    assert tailor.without_cases(text, "k", lambda name: False) == text


def test_an_ops_name_stays_text_in_generated_code():
    assert resolver.c_string('a"\\\n??/é1') == r'"a\042\134\012\077\077\057\303\2511"'


def test_jobs_fit_both_cores_and_memory():
    gigabyte = 1024**3
    assert [toolchain.fit_jobs(8, size * gigabyte) for size in (0, 4, 64)] == [1, 3, 8]


@pytest.mark.parametrize(
    "cut",
    [
        lambda text, needs: tailor.without_cases(text, "k", bool),
        tailor.without_configs,
        tailor.without_operators,
    ],
)
def test_a_cut_that_matches_nothing_fails_and_names_the_file(cut):
    needs = pruning.Needs(opset.runtime_ops(catalog.pinned(), opset.OpSet()))
    with pytest.raises(BuildError, match=r"matches nothing in a\.c"), rewriting.of_file("a.c"):
        cut("int unrelated;", needs)
