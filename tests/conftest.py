import itertools

import pytest

pytest.register_assert_rewrite("harness")

import gpusim  # noqa: E402
from harness import Machine  # noqa: E402


@pytest.fixture
def machine(tmp_path):
    """Makes a simulated server from a scenario's name, from keys of a description, or from both."""
    numbers = itertools.count()

    def make(scenario=None, **description):
        root = tmp_path / f"machine{next(numbers)}"
        gpusim.generate({"extends": scenario, **description} if scenario else description, root)
        return Machine(root)

    return make
