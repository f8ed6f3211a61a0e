import pyarrow as pa
import pytest

from monitor.inputs.columns import WRONG
from monitor.inputs.files.dates import Dates

NOON = 1_714_564_800


@pytest.mark.parametrize("mark", ".,:")
def test_a_time_keeps_its_fraction_of_a_second_beside_times_of_other_kinds(mark):
    readings = {
        f"01.05.2024 12:00:00{mark}5": NOON + 0.5,
        f"01.05.2024 12:00:00{mark}050": NOON + 0.05,
        f"01.05.2024 12:00:01{mark}000001999": NOON + 1.000001,
        f"01.05.2024 12:00:00{mark}": WRONG,
        f"01.05.2024 12:00:00{mark}5x": WRONG,
        "01.05.2024 12:00:00": WRONG,
        "2024-05-01T12:00:00.25Z": NOON + 0.25,
        "12.5": 12.5,
    }
    dates = Dates(None, f"%d.%m.%Y %H:%M:%S{mark}%f")
    assert dates.seconds(pa.array(list(readings))).tolist() == list(readings.values())
