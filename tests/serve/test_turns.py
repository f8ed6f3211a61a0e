import asyncio

from monitor.serve.turns import Turns


async def test_lighter_work_goes_first_and_one_that_leaves_the_queue_keeps_no_place():
    turns, order = Turns(1), []

    async def work(seconds):
        async with turns.take(seconds):
            order.append(seconds)

    async with turns.take(0):
        tasks = [asyncio.create_task(work(seconds)) for seconds in (300, 100, 200, 0)]
        await asyncio.sleep(0)
        tasks[2].cancel()
    tasks[3].cancel()  # its turn has come, but it has not run
    await asyncio.wait(tasks)
    await work(1)
    assert order == [100, 300, 1]
