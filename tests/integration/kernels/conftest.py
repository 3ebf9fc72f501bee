import pytest

from tests.support import sanitizers


@pytest.fixture(params=["plain", pytest.param("sanitized", marks=pytest.mark.sanitize)])
def instrumentation(request, need):
    """The compiler's arguments for a program without sanitizers, and for one with them."""
    if request.param == "plain":
        return ["-fno-sanitize=all"]
    return [*sanitizers.ADDRESS, *sanitizers.UNDEFINED, *sanitizers.runtimes(need("gcc"))]
