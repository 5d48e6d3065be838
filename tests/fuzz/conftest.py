import warnings

import pytest


@pytest.fixture(autouse=True)
def numpy_warnings_fail():
    """An overflow or a NaN is a wrong position in the making."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        yield
