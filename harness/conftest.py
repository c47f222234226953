import pytest
from support import Parity


@pytest.fixture
def parity(tmp_path):
    """Runs the built program in an empty folder."""
    return Parity(tmp_path)
