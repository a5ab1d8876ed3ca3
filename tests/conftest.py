import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from causalgauge.parallel.workers import one_thread

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def single_threaded_blas():
    with one_thread():
        yield


@pytest.fixture(scope="session")
def public():
    """The folder of public files, with `data/` and `reference/` in it."""
    folder = os.environ.get("CAUSALGAUGE_DATA", "")
    if not folder or not Path(folder, "data").is_dir():
        pytest.skip("CAUSALGAUGE_DATA does not name the folder of public data")
    return Path(folder)
