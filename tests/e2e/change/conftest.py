import pytest

from firmware import Rack


@pytest.fixture
def rack(machine, tmp_path):
    return Rack(machine, tmp_path)
