from litesmith.compile import resolver, tailor, toolchain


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
