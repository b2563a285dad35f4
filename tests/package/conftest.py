import functools

import pytest
from packages import INSTALLERS


@pytest.fixture(scope="session")
def installed(lasting):
    """Gives the Package of a name in INSTALLERS."""
    return functools.cache(lambda name: INSTALLERS[name](lasting / name))
