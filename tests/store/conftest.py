import pytest

from tests.support.stores import release


@pytest.fixture
def main(provider):
    return release(provider).graph("main")
