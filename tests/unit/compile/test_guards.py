import pytest

from litesmith.compile.guards import Guards
from litesmith.system.errors import BuildError

SOURCE = """
TfLiteStatus TfLiteNew(const Thing* thing, const int index,
                       size_t bytes, void (*done)(void* data, int code),
                       void* user_data, const int sizes[], bool flag) {
  return TfLitePrivate(thing);
}

int TfLitePrivate(const Thing* thing) { return 0; }
"""


def test_a_function_with_no_rule_is_guarded_by_its_types_and_lines_stay():
    guarded = Guards(["TfLiteNew"]).added_to(SOURCE)
    assert "if (!(thing && index >= 0 && IsSize(bytes) && sizes)) return kTfLiteError;" in guarded
    assert guarded.splitlines()[4:] == SOURCE.splitlines()[4:]


def test_an_export_whose_definition_is_not_recognised_fails_the_build():
    exports = ["TfLiteNew", "TfLiteFromAMacro", "TfLiteSmithOwn"]
    guards = Guards(exports)
    guards.added_to(SOURCE)
    with pytest.raises(BuildError, match="of TfLiteFromAMacro could not"):
        guards.check_all_met(exports)


def test_a_rule_for_a_renamed_parameter_fails_the_build():
    with pytest.raises(BuildError, match="no parameter named options"):
        Guards(["TfLiteXNNPackDelegateCreate"]).added_to("X* TfLiteXNNPackDelegateCreate(Y* o) {}")
