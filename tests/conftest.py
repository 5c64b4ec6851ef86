import itertools
import signal

import pytest

pytest.register_assert_rewrite("field", "harness")

import gpusim  # noqa: E402
from harness import Machine  # noqa: E402

# A shell starts a background job with Ctrl-C ignored, and every program under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_itemcollected(item):
    """Lets -k pick an incident by its name."""
    item.extra_keyword_matches.update(mark.args[0] for mark in item.iter_markers("incident"))


@pytest.fixture
def machine(tmp_path):
    """Makes a simulated server from a scenario's name, from keys of a description, or from both."""
    numbers = itertools.count()

    def make(scenario=None, **description):
        root = tmp_path / f"machine{next(numbers)}"
        gpusim.generate({"extends": scenario, **description} if scenario else description, root)
        return Machine(root)

    return make
