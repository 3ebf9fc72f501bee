"""The table of kernel sets, against the hook patch and the functions that it calls."""

import re

from litesmith.core import kernel_sets
from litesmith.system import resources


def test_each_config_in_the_table_has_a_hook_and_a_function_that_fills_it_in(trees):
    named = {config for item in kernel_sets.known() for config in item.configs}
    upstream = "".join(path.read_text() for path in trees["xnnpack"].path.glob("src/configs/*.c"))
    ours = (resources.BINDINGS / "c" / "kernels" / "configs.c").read_text()
    assert {*re.findall(r"#ifdef LITESMITH_HOOK_(\w+)", upstream)} == named
    assert {*re.findall(r"#ifdef LITESMITH_BEST_(\w+)", ours)} == named
