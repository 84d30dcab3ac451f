from types import SimpleNamespace

import pytest

from tests.support.serving import tokens_for_every_role
from tests.support.stores import release


@pytest.fixture
def served(provider):
    return release(provider)


@pytest.fixture
def main(served):
    return served.graph("main")


@pytest.fixture
def tokens(store):
    return tokens_for_every_role(store)


@pytest.fixture
def server(serve, address, tokens, served):
    return serve(address, served)


@pytest.fixture
def by(server, tokens):
    """A client for each role."""
    return SimpleNamespace(**{role: server.client(token) for role, token in tokens.items()})
