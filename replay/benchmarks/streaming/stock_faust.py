"""The peer, as a program: a Faust agent that only counts a topic's records, without parsing them.

Its arguments are Kafka's address, the topic and a count. It prints the wall and CPU seconds that
this many records took, after a tenth as many to warm up.
"""

import os
import sys
import time

import faust


def main(kafka: str, topic: str, count: int) -> None:
    brokers = [f"kafka://{address}" for address in kafka.split(",")]
    app = faust.App(topic, broker=brokers, web_enabled=False, topic_disable_leader=True)

    @app.agent(app.topic(topic, value_serializer="raw"))
    async def tally(stream: faust.StreamT[bytes]) -> None:
        seen = -count // 10
        async for _ in stream:
            if (seen := seen + 1) == 0:
                wall, cpu = time.perf_counter(), time.process_time()
            elif seen == count:
                print()  # after Faust's spinner
                print(time.perf_counter() - wall, time.process_time() - cpu, flush=True)
                os._exit(0)

    faust.Worker(
        app, loglevel="ERROR", quiet=True, redirect_stdouts=False
    ).execute_from_commandline()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
