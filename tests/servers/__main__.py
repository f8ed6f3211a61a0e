"""python -m tests.servers install|up|down"""

import argparse

from tests.servers.install import install
from tests.servers.stack import down, up

ACTIONS = {"install": install, "up": up, "down": down}

parser = argparse.ArgumentParser(
    prog="python -m tests.servers",
    description="Get the programs that tests need, or start or stop the servers on loopback.",
)
parser.add_argument("action", choices=ACTIONS)
ACTIONS[parser.parse_args().action]()
