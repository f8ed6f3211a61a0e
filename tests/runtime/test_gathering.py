import asyncio

from monitor.runtime.gathering import Gatherer


async def test_what_comes_during_a_round_shares_the_next_with_what_was_left():
    rounds = []

    async def first_two(questions):
        rounds.append(questions)
        await asyncio.sleep(0.01)
        return [ValueError(n) if n == 1 else -n for n in questions[:2]]

    gatherer = Gatherer(first_two)
    early = [gatherer.ask(n) for n in range(3)]
    await asyncio.sleep(0)
    answers = await asyncio.gather(*early, gatherer.ask(3), return_exceptions=True)
    assert rounds == [[0, 1, 2], [2, 3]]
    assert list(map(repr, answers)) == ["0", "ValueError(1)", "-2", "-3"]


async def test_neither_a_failed_round_nor_one_who_gives_up_stops_the_rest():
    async def invert(questions):
        return [1 / n for n in questions]

    gatherer = Gatherer(invert)
    failed = await asyncio.gather(gatherer.ask(0), gatherer.ask(1), return_exceptions=True)
    assert list(map(type, failed)) == [ZeroDivisionError] * 2
    gatherer.ask(1).cancel()
    assert await gatherer.ask(2) == 0.5
