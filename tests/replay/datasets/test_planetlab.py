import numpy as np
import pytest

from monitor.errors import InputError
from replay.datasets import planetlab


def test_the_published_files_are_read_in_order_of_their_numbers_and_as_seconds(tmp_path):
    (tmp_path / "PlanetLab").mkdir()
    for number in (10, 2, 1):
        (tmp_path / "PlanetLab" / f"PlanetLabData_{number}").write_text(f"0\t{number}\n5.5\t0\n")
    for path in (tmp_path, tmp_path / "PlanetLab"):
        assert planetlab.is_planetlab(path)
        assert planetlab.load(path).response_time[:, 0, 1] == pytest.approx([0.001, 0.002, 0.01])


def test_an_archive_gives_the_same_by_its_name_or_its_folder(tmp_path):
    np.savez(tmp_path / "rtt.npz", rtt_ms=np.full((2, 3, 3), 250, np.float16))
    for path in (tmp_path, tmp_path / "rtt.npz"):
        assert (planetlab.load(path).response_time == 0.25).all()


@pytest.mark.parametrize(
    "arrays", [{"other": np.ones((1, 1, 1))}, {"rtt_ms": np.ones(3)}, {"rtt_ms": np.array([{}])}]
)
def test_another_archive_is_refused(tmp_path, arrays):
    np.savez(tmp_path / "rtt.npz", **arrays)
    with pytest.raises(InputError, match="holds `rtt_ms`"):
        planetlab.load(tmp_path)


def test_matrices_of_two_sizes_are_refused(tmp_path):
    (tmp_path / "PlanetLabData_1").write_text("0 1\n1 0\n")
    (tmp_path / "PlanetLabData_2").write_text("0 1\n")
    with pytest.raises(InputError, match="differ in size"):
        planetlab.load(tmp_path)
