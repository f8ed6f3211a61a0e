import shutil
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from monitor.errors import InputError, SettingsError, TooLargeError
from replay.datasets import cache, synthetic, text, wsdream

ROWS = "1 2 1 0.3\n0 0 0 20\n0 1 0 0\n1 0 0 -1\n1 1 0 1.5\n"
CELLS = {(1, 1, 2): 0.3, (0, 0, 0): 20, (0, 0, 1): 0, (0, 1, 1): 1.5}
USERS = (
    "[User ID]\t[IP Address]\t[Country]\t[IP No.]\t[AS]\t[Latitude]\t[Longitude]\r\n"
    "==========\t\t\t\t\t\t\r\n"
    '0\t192.0.2.1\tRéunion\t1\tAS64500 "Île\t-21.1\t55.5\r\n'
    "1\t192.0.2.2\tPeru\t2\tnull\tnull\tnull\r\n"
)


def folder_of(path, **files):
    path.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (path / f"{name}.txt").write_bytes(content.encode("latin-1"))
    return path


def cells(cube):
    return {tuple(at): round(float(cube[tuple(at)]), 3) for at in np.argwhere(~np.isnan(cube))}


def calls(dataset, *arguments):
    return pa.Table.from_batches(dataset.stream(*arguments))


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        ROWS.rstrip(),
        ROWS.replace(" ", "\t").replace("\n", "\r\n"),
        ROWS.replace(" ", "  ").replace("\n", " \n\n"),
        "\xef\xbb\xbf" + ROWS,
    ],
)
def test_rows_give_the_same_cube_however_they_are_spaced(tmp_path, rows):
    dataset = wsdream.load(folder_of(tmp_path, rtdata=rows))
    assert (cells(dataset.response_time), dataset.rejections) == (CELLS, [])


def test_a_nested_folder_its_zip_and_the_file_itself_read_alike(tmp_path):
    inner = folder_of(tmp_path / "download" / "wsdream" / "dataset#2", RTdata=ROWS)
    archive = shutil.make_archive(tmp_path / "archive", "zip", tmp_path / "download")
    for path in (tmp_path / "download", archive, inner / "RTdata.txt"):
        assert cells(wsdream.load(path).response_time) == CELLS


def test_a_timeout_fails_and_minus_one_is_no_call(tmp_path):
    table = calls(wsdream.load(folder_of(tmp_path, rtdata=ROWS)))
    seen = {(c["user"], c["service"], c["response_time"], c["ok"]) for c in table.to_pylist()}
    assert seen == {
        ("1", "2", 0.3, True),
        ("0", "0", 20, False),
        ("0", "1", 0, True),
        ("1", "1", 1.5, True),
    }


def test_throughput_is_matched_by_cell_not_by_line(tmp_path):
    folder = folder_of(tmp_path, rtdata=ROWS, tpdata="7 0 0 1\n1 1 0 8.25\n0 0 0 -1\n")
    table = calls(wsdream.load(folder)).to_pylist()
    assert {c["response_time"]: c["throughput"] for c in table} == {
        1.5: 8.25,
        0.3: None,
        20: None,
        0: None,
    }


@pytest.mark.parametrize("users", [USERS, USERS.replace("[Latitude]", ' "[LATITUDE]"')])
def test_dataset_1_carries_places_and_throughput(tmp_path, users):
    folder = folder_of(
        tmp_path,
        rtMatrix="0.5\t-1\t\r\n-1\t2\t\r\n",
        tpMatrix="10\t-1\t\r\n-1\t30\t\r\n",
        userlist=users + users.splitlines(keepends=True)[-1],
    )
    dataset = wsdream.load(folder)
    table = calls(dataset).select(["user", "throughput", "latitude", "longitude"])
    assert {tuple(c.values()) for c in table.to_pylist()} == {
        ("0", 10, -21.1, 55.5),
        ("1", 30, None, None),
    }
    assert dataset.users["country"].to_pylist() == ["Réunion", "Peru"]


def test_bad_lines_are_rejected_with_their_place_in_any_block(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 24)
    rows = ROWS + "0 2 0 nan\n\n0 2 zero 1\n-1 2 0 1\n0 2"
    dataset = wsdream.load(folder_of(tmp_path, rtdata=rows))
    assert cells(dataset.response_time) == CELLS
    assert [r.place for r in dataset.rejections] == [f"rtdata.txt line {n}" for n in (6, 8, 9, 10)]


@pytest.mark.parametrize(
    ("files", "error", "words"),
    [
        ({}, InputError, "neither rtdata.txt nor rtMatrix.txt"),
        ({"rtdata": ""}, InputError, "holds no line"),
        ({"rtdata": "a,b\n" * 20_000}, InputError, "not WS-DREAM"),
        ({"rtdata": "60000 60000 3 1\n"}, TooLargeError, "check its ids"),
        ({"rtdata": ROWS, "rtMatrix": "1"}, InputError, "several datasets"),
        ({"rtMatrix": "1\t2\n3\n"}, InputError, "not a matrix"),
        ({"rtMatrix": "#DIV/0!\t2\n3\t4\n"}, InputError, "#DIV/0!"),
        ({"rtMatrix": "inf\t2\n"}, InputError, "infinity"),
        ({"rtMatrix": "1\n", "userlist": USERS.replace("\t", ";")}, InputError, "tab-separated"),
        ({"rtMatrix": "1\t2\n", "tpMatrix": "1\n"}, InputError, "not the size"),
    ],
)
def test_a_wrong_download_is_named(tmp_path, files, error, words):
    with pytest.raises(error, match=words):
        wsdream.load(folder_of(tmp_path, **files))


def test_a_truncated_zip_is_named(tmp_path):
    path = tmp_path / "data.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("rtdata.txt", ROWS)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="damaged zip"):
        wsdream.load(path)


def test_density_counts_against_all_cells_and_calls_spread_evenly():
    dataset = synthetic.generate(3, 20, 50)
    times = calls(dataset, 0.1)["time"].to_numpy()
    np.testing.assert_allclose(times - dataset.start, np.arange(300) * 9.0, atol=1e-6)


def test_a_split_is_seeded_fresh_for_each_slice_and_covers_the_usable_cells():
    dataset = wsdream.Dataset.of(np.ones((2, 20, 50), np.float32))
    usable = np.arange(1000).reshape(20, 50) % 3 > 0
    observed, withheld = dataset.split(0, 0.1, 1, usable)
    assert len(observed) == 100
    assert sorted([*observed, *withheld]) == list(np.flatnonzero(usable))
    assert list(observed) == list(dataset.split(0, 0.1, 1, usable)[0]) != sorted(observed)
    assert set(observed) != set(dataset.split(1, 0.1, 1, usable)[0])
    assert set(observed) != set(dataset.split(0, 0.1, 2, usable)[0])


def test_a_selection_keeps_names_times_and_values():
    whole = synthetic.generate(4, 5, 6)
    part = calls(whole.select(slice(2, 3), slice(3, 9), slice(1, 3))).to_pylist()
    assert part[0]["time"] == whole.slice_start(2)
    for call in part:
        value = whole.response_time[2, int(call["user"]), int(call["service"])]
        assert call["response_time"] == pytest.approx(value)
    with pytest.raises(SettingsError, match="has 4 x 5 x 6"):
        whole.select(slice(4, 8))


def test_the_cache_spares_parsing_and_follows_the_content(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "MIN_BYTES", 0)
    folder = folder_of(tmp_path / "data", rtdata=ROWS)
    wsdream.load(folder)
    with monkeypatch.context() as patch:
        patch.delattr(text, "_parse")
        assert cells(wsdream.load(folder).response_time) == CELLS
    for value in range(3, 9):
        folder_of(folder, rtdata=ROWS.replace("1.5", f"{value}.5"))
        assert wsdream.load(folder).response_time[0, 1, 1] == value + 0.5
    entries = list((tmp_path / "cache").rglob("*.npy"))
    assert len(entries) == cache.MAX_ENTRIES
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-4])
    assert wsdream.load(folder).response_time[0, 1, 1] == 8.5


def test_a_cache_that_cannot_be_written_does_no_harm(tmp_path, monkeypatch):
    folder = folder_of(tmp_path, rtdata=ROWS)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "rtdata.txt"))
    monkeypatch.setattr(cache, "MIN_BYTES", 0)
    assert cells(wsdream.load(folder).response_time) == CELLS


@pytest.mark.parametrize("seed", range(3))
def test_writing_then_reading_changes_nothing(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000 + seed)
    dataset = synthetic.generate(5, 8, 30, seed)
    read = wsdream.load(synthetic.write(dataset, tmp_path))
    np.testing.assert_array_equal(read.response_time, dataset.response_time)


def test_the_published_lists_are_read(real_data):
    services = text.read_list(real_data / "wsdream" / "wslist.txt", 5825)
    users = text.read_list(real_data / "wsdream" / "userlist.txt", 339)
    assert (users["latitude"].null_count, users["longitude"][0].as_py()) == (0, -97)
    assert services["latitude"].null_count == 821 + 2  # two ids are not listed at all
