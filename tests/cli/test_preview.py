import json


def test_calls_that_found_no_upstream_are_counted_for_their_group_and_name_no_service(
    trustmon, tmp_path
):
    calls = [{"group": "pool", "no_upstream": True}] * 2
    calls.append({"group": "pool", "service": "a", "response_time": 0.1})
    (file := tmp_path / "calls.jsonl").write_text("\n".join(map(json.dumps, calls)))
    shown = trustmon("config", "preview", file).stdout
    assert "2 calls to the group pool found no upstream." in shown
    assert "(no upstream)" not in shown
    report = json.loads(trustmon("config", "preview", file, "--json").stdout)
    assert [row["service"] for row in report["names"]] == ["a"]
    assert report["no_upstream"] == {"pool": 2}
