from monitor.serve.agent import Agent
from tests.serve.test_agent import ask, calls
from tests.servers import free_port


async def test_a_front_answers_agent_checks_once_its_scores_are_fresh(rig):
    front, port = await rig.front(), free_port()
    listening = Agent(front, rig.settings(), f"127.0.0.1:{port}").run(None)
    await anext(listening)
    await front.submit(calls())
    await rig.until(lambda: front.health().stale)
    assert (await ask(port, "app two")).startswith("# the scores are stale")
    rig.worker()
    await rig.settled(front, 150)
    await rig.until(lambda: front.health().stale is None)
    assert [await ask(port, f"app {name}") for name in ("one", "two")] == ["100%\n", "2%\n"]
    await listening.aclose()
