"""The peer, as a program: a Quix Streams application that parses JSON records and only counts them.

It has the default settings, no state and no output. Its arguments and what it prints are those of
`stock_faust`.
"""

import os
import sys
import time


def main(kafka: str, topic: str, count: int) -> None:
    from quixstreams import Application  # only the `bench` extra has it

    app = Application(kafka, consumer_group=topic, auto_offset_reset="earliest", loglevel="ERROR")
    seen, wall, cpu = -count // 10, 0.0, 0.0

    def tally(_: dict[str, object]) -> None:
        nonlocal seen, wall, cpu
        if (seen := seen + 1) == 0:
            wall, cpu = time.perf_counter(), time.process_time()
        elif seen == count:
            print(time.perf_counter() - wall, time.process_time() - cpu, flush=True)
            os._exit(0)

    app.dataframe(app.topic(topic, value_deserializer="json")).update(tally)
    app.run()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
