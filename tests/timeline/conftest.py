import pytest

from symtime_jax import SymTime


@pytest.fixture(scope="package")
def model(tiny_run):
    """Its guesses are noise, so only what the text states can come out right."""
    return SymTime.load(tiny_run)
