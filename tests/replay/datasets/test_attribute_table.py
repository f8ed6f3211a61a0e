import pandas as pd
import pytest

from monitor.errors import InputError
from replay.datasets.attribute_table import read_attributes

CLEAN = "Speed,Tier,Trust\n1.5,gold,4.5\n,free,2\n3,,1.25\n4,gold,\n"


def read(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_attributes(tmp_path / "table.csv")


def test_numbers_labels_and_gaps_are_read_and_rows_without_trust_left_out(tmp_path):
    table, trust = read(tmp_path, CLEAN)
    assert trust == "Trust"
    assert table.fillna(-1).to_dict("list") == {
        "Speed": [1.5, -1, 3],
        "Tier": ["gold", "free", -1],
        "Trust": [4.5, 2, 1.25],
    }


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("1.5,", "$1.5,").replace("\n3,", "\n$3,") + "8.5,Total,7.75\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        "\ufeffRatings, 2024\n\n" + CLEAN.replace("\n,", "\n?,").replace("\n", ",\n") + ",,\n",
    ],
)
def test_a_table_saved_another_way_reads_the_same(tmp_path, text):
    pd.testing.assert_frame_equal(read(tmp_path, text)[0], read(tmp_path, CLEAN)[0])


def test_an_ambiguous_mark_must_be_named(tmp_path):
    with pytest.raises(InputError, match="--decimal"):
        read(tmp_path, "Price;Trust\n1.234;3\n")
    assert read_attributes(tmp_path / "table.csv", decimal=",")[0].Price.tolist() == [1234]


def test_a_header_alone_is_an_empty_table(tmp_path):
    assert read(tmp_path, "Price,Trust\n")[0].empty


def test_parquet_reads_the_same(tmp_path):
    table, _ = read(tmp_path, CLEAN)
    table.to_parquet(tmp_path / "table.parquet")
    pd.testing.assert_frame_equal(read_attributes(tmp_path / "table.parquet")[0], table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "--trust"),
        (CLEAN.replace("Trust", "Score"), "--trust"),
        (CLEAN.replace("\n3,", "\nfast,"), "row 4: Speed is 'fast'"),
        (CLEAN.replace("4.5", "4,5"), "line 2 has more cells"),
        (CLEAN.replace("Tier", "Speed"), "same name"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
