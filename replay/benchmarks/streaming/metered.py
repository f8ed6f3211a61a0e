"""`trustmon`, answering each line of its input with the CPU seconds that it has used."""

import sys
import threading
import time

from monitor.cli import main


def answer() -> None:
    for _ in sys.stdin:
        print(time.process_time(), flush=True)


if __name__ == "__main__":
    threading.Thread(target=answer, daemon=True).start()
    main()
