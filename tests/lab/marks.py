"""Which cases run in every `make test`, and which are left to `make soak`."""

import pytest


def cases(name, values, quick):
    """Parametrises a test. Only the `quick` values run in every `make test`."""
    assert all(value in values for value in quick)
    marked = [value if value in quick else pytest.param(value, marks=pytest.mark.soak) for value in values]
    return pytest.mark.parametrize(name, marked, ids=str)
