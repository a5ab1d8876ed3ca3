import pytest

import causalgauge as cg
from tests.root_causes.systems import ARROWS, linear


@pytest.fixture(scope="session")
def model():
    return cg.fit(linear(3000, 0), ARROWS)
