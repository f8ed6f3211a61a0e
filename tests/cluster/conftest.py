import pytest

from tests.cluster.rig import Rig


@pytest.fixture
async def rig(kafka, redis):
    """A new namespace and topic on the shared servers."""
    async with Rig(kafka, redis) as rig:
        yield rig
