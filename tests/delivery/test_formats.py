import json
import re
from datetime import datetime

import pytest

from monitor.delivery import formats
from monitor.delivery.formats.message import fit
from monitor.engine.alerts.outbox import Notice
from monitor.inputs.calls import MAX_NAME_BYTES
from monitor.settings.webhooks import Webhook
from tests.delivery.shard import PAGED, detected, outage, running
from tests.engine.streams import START
from tests.views.traffic import emptied, watch

KEY = "k" * 32
PAGE = "https://trust.example.com/monitor"
LINK = f"{PAGE}/service?name=s0"
MARKUP = "<!channel> @everyone <at>Ann</at> [a](https://b.example) *c* {{DATE(x)}} &\n# d"


@pytest.fixture(scope="module")
def alert():
    return outage().play(0, PAGED).alerts().to_pylist()[0]


def body(format, alert, name="s0", page=PAGE):
    key = KEY if format == "pagerduty" else None
    receiver = Webhook(url="http://127.0.0.1/", format=format, routing_key=key)
    named = alert | {"subject": name, "summary": f"{name} is failing. " * 20}
    return formats.body(receiver, Notice("any", "firing", START, named), page)


async def test_pagerduty_is_triggered_by_a_page_and_resolved_under_the_same_key(receiver):
    receiver.status = 202
    webhooks = [{"url": receiver.url, "routing_key": KEY}]
    async with running(detected(), webhooks=webhooks, serve={"public_url": f"{PAGE}/"}) as shard:
        await shard.deliver()
        assert not receiver.tried
        await shard.page()
        await shard.end()
    trigger, resolve = receiver.taken
    keys = {"routing_key": KEY, "dedup_key": shard.monitor.alerts()["id"][0].as_py()}
    assert resolve == keys | {"event_action": "resolve"}
    payload = trigger.pop("payload")
    assert trigger.pop("links")[0]["href"] == LINK
    assert trigger == keys | {"event_action": "trigger"}
    assert (payload["source"], payload["group"], payload["severity"]) == ("s0", "pool", "critical")
    assert 600 < datetime.fromisoformat(payload["timestamp"]).timestamp() - START < PAGED


@pytest.mark.parametrize("format", ["slack", "discord", "teams"])
async def test_a_chat_gets_the_warning_the_page_and_the_end_each_with_a_link(receiver, format):
    webhooks = [{"url": f"{receiver.url}?thread_id=1", "format": format, "level": "detected"}]
    async with running(detected(), webhooks=webhooks, serve={"public_url": PAGE}) as shard:
        await shard.deliver()
        await shard.page()
        await shard.end()
    for state, taken in zip(["WARNING", "CRITICAL", "RESOLVED"], receiver.taken, strict=True):
        assert state in json.dumps(taken) and LINK in json.dumps(taken)
    query = receiver.tried[0][0].partition("?")[2]
    assert query == "thread_id=1" + "&wait=true" * (format == "discord")


def test_names_stay_text_in_the_json_body(alert):
    sent = body("json", alert, MARKUP)
    assert sent["alert"]["subject"] == MARKUP and "&lt;!channel&gt;" in sent["text"]
    assert not any(live in sent["text"] for live in ("<", "@everyone", "]("))
    json.dumps(sent, allow_nan=False)


def test_names_stay_text_in_slack(alert):
    sent = body("slack", alert, MARKUP)
    *texts, link = (block["text"] for block in sent["blocks"])
    assert {text["type"] for text in texts} == {"plain_text"} and sent["mrkdwn"] is False
    assert not re.search("<|@everyone", sent["text"] + texts[0]["text"] + texts[1]["text"])
    assert re.fullmatch(r"<[^<>|]+\|[\w ]+>", link["text"])


def test_names_stay_text_in_discord(alert):
    sent = body("discord", alert, MARKUP)
    text, link = sent["embeds"][0]["description"].split("\n")
    assert not re.search(r"[][<>@*#:]", re.sub(r"\\.", "", sent["content"] + text))
    assert re.fullmatch(r"\[[\w ]+\]\([^() ]+\)", link)
    assert sent["allowed_mentions"] == {"parse": []}


def test_names_stay_text_in_teams(alert):
    (attachment,) = body("teams", alert, MARKUP)["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    for block in attachment["content"]["body"]:
        (run,) = block["inlines"]
        assert run["type"] == "TextRun" and not re.search(r"<at>|\{\{", run["text"])


@pytest.mark.parametrize("character", ["&", "*", "<", '"', "é", "😀"])
def test_the_longest_names_stay_within_each_limit(alert, character):
    name = character * (MAX_NAME_BYTES // len(character.encode()))
    assert all(len(each["text"]["text"]) <= 3000 for each in body("slack", alert, name)["blocks"])
    discord = body("discord", alert, name)
    assert len(discord["content"]) <= 2000 and len(discord["embeds"][0]["description"]) <= 4096
    assert len(json.dumps(body("teams", alert, name))) < 28_000
    assert len(body("pagerduty", alert, name)["payload"]["summary"].encode()) <= 1024


def test_a_cut_splits_no_escape():
    assert fit("&&&", 14, lambda _: "&amp;") == "&amp;&amp;…"


@pytest.mark.parametrize("format", ["json", "slack", "discord", "teams", "pagerduty"])
def test_without_a_page_there_is_no_link(alert, format):
    assert not re.search("None|Open in", json.dumps(body(format, alert, page=None)))


@pytest.mark.parametrize("format", ["json", "slack", "discord", "teams", "pagerduty"])
def test_a_group_with_no_upstream_is_said_to_have_none(format):
    (alert,) = watch(emptied()).alerts().to_pylist()
    key = KEY if format == "pagerduty" else None
    receiver = Webhook(url="http://127.0.0.1/", format=format, routing_key=key)
    text = json.dumps(formats.body(receiver, Notice("any", "firing", START, alert), PAGE))
    assert "The group pool is out of upstreams" in text and f"{PAGE}/?group=pool" in text
