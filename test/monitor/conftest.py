import pytest
from support.browser import chromium
from support.monitor import Clock

from quat_gpu_node.monitor.board import Board


@pytest.fixture(scope="session")
def browser():
    with chromium() as page:
        yield page


@pytest.fixture
def page(browser):
    yield browser
    browser.close()


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def board(clock):
    return Board(clock=clock)
