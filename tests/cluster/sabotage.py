"""`trustmon` with one safeguard taken out, to show that the fault test needs it."""

import sys

from monitor.cli import main
from monitor.cluster.progress import Progress
from monitor.state import redis

safeguard = sys.argv.pop(1)
if safeguard == "fence":
    redis.FENCE = ""
else:
    resume_at = Progress._resume_at
    Progress._resume_at = lambda self, envelope: min(resume_at(self, envelope), envelope.start)
main()
