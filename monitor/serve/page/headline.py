"""The page's first line: who needs attention, or that no one does."""

from collections import Counter
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.alerts.kinds import GROUP_ALERTS, SERVICE_ALERTS
from monitor.formats import plural
from monitor.serve.page.incidents import Incident, scope
from monitor.serve.page.scene import among
from monitor.views.alerts import stage, subjects_of

NOT_WORKING = ("down", "refusing")
_NOUNS = ("group", "service", "caller")


class Headline(NamedTuple):
    text: str | None
    """None if no service, group or caller is in trouble."""
    unalerted: list[str]
    """The services that do not work although no alert is firing about them or their group."""


def headline(firing: pa.Table, incidents: list[Incident], services: pa.Table) -> Headline:
    """Count the subjects at the most urgent stage that has any. `services` may be a caller's."""
    broken = among(services, "state", NOT_WORKING)
    alerted, in_alerted_group = (
        pc.field(column).isin(subjects_of(firing, kinds))
        for column, kinds in (("service", SERVICE_ALERTS), ("group", GROUP_ALERTS))
    )
    unalerted = broken.filter(~(alerted | in_alerted_group))
    urgent, recovering, silenced = Counter(service=len(unalerted)), Counter[str](), Counter[str]()
    for incident in incidents:
        counts = {"recovering": recovering, "silenced": silenced}.get(
            stage(incident.gravest), urgent
        )
        counts[scope(incident.alerts[0])] += 1
    text = (
        _sentence(urgent, "needs attention", "need attention")
        or _sentence(recovering, "is recovering", "are recovering")
        or _sentence(silenced, "is in trouble, and silenced", "are in trouble, and silenced")
    )
    return Headline(text, unalerted["service"].to_pylist())


def _sentence(counts: Counter[str], of_one: str, of_several: str) -> str | None:
    parts = [plural(counts[noun], noun) for noun in _NOUNS if counts[noun]]
    if not parts:
        return None
    subjects = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"{subjects} {of_one if sum(counts[noun] for noun in _NOUNS) == 1 else of_several}"
