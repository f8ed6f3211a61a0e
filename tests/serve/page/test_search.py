import pyarrow as pa
import pytest

from monitor.serve.page.search import found_in

NAMES = ["Zürich-Süd", "O\u2019Brien's “pay”", "STRASSE Łódź", "İzmir", "東京.+"]


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("zurich", 0),
        ("SU\u0308D zür", 0),
        ("zurich\u2013sud", 0),
        ("o'brien\u2019s", 1),
        ('"pay"', 1),
        ("straße lodz", 2),
        ("izmir", 3),
        ("京.+", 4),
    ],
)
def test_case_accents_and_kinds_of_quote_make_no_difference(search, found):
    table = pa.table({"name": NAMES})
    assert found_in(table, search, table["name"])["name"].to_pylist() == [NAMES[found]]
