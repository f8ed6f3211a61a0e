import asyncio


async def get_when_available(client, path):
    """Ask until the answer is no longer 503, as when the slow lane has run."""
    async with asyncio.timeout(240):
        while (response := await client.get(path)).status == 503:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
    return await response.json()
