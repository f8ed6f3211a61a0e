"""The rows of the hierarchy: one for each trait, and one for each member, a user or a service.

Anyone can claim a trait. So a call's voice in a row depends on how senior its user is beside the
others who teach that row, and only a senior user can change a service's traits.
"""

import numpy as np

from monitor.engine.admission import claim_of
from monitor.engine.core.directory import Directory, admit, row_of
from monitor.engine.core.kernel import Record, fade, record, step, subroutine
from monitor.engine.core.keyed_table import KeyedTable
from monitor.engine.evidence.reputation import FIRST_AGE, SENIOR_AGE
from monitor.engine.scores import hierarchy
from monitor.engine.scores.traits import GROUP, LEVELS, OWN, USER

ROWS_A_CALL = 2 * LEVELS
# A member is half as new after so many lessons.
NEW_LESSONS = 10

MEMBER = record(has_row="?", has_traits="?")
"""In the tables of users and services. A name that was evicted from those starts afresh here."""
TEACHER = record(tenure="f8", time="f8")
"""The most senior user that has taught a row lately."""
TRAIT = record(teacher=TEACHER, since="f8", lessons="f4", keys=("u8", LEVELS))
"""`keys` are those of a member's traits."""


def make_room(table: KeyedTable) -> None:
    """For one more call's rows. A full table drops those with the weakest claim."""
    if len(table) + ROWS_A_CALL <= table.capacity:
        table.reserve(table.size + ROWS_A_CALL)
        table.grow()
    else:
        traits = table["trait"]  # only the order counts, so idleness may start anywhere
        table.evict(table.least(claim_of(traits["lessons"], idle=-traits["teacher"]["time"])))


@step
def _seniority(teacher: Record, tenure: float, time: float) -> float:
    """From 0 to 1: a user's tenure beside that of the others who teach the same row."""
    teacher.tenure = max(tenure, teacher.tenure * fade(max(time - teacher.time, 0), SENIOR_AGE))
    teacher.time = time
    return min(2 * tenure / teacher.tenure, 1.0)


@step
def _ration(seniority: float, user: Record) -> float:
    """A junior user's nth lesson counts about 1 in n, so a flood says little more than one call."""
    return 1 / (1 + (1 - seniority) * user.lessons)


@subroutine
def enrol(
    members: tuple,
    directory: Directory,
    traits: np.ndarray,
    gaussians: np.ndarray,
    teacher: Record,
    call: Record,
    given: np.ndarray,
    rows: np.ndarray,
    voices: np.ndarray,
) -> float:
    """Note a lesson's traits, and set its rows and its voice in each. Return its voice overall."""
    user, tenure, credibility = traits[-1], 0.0, call.belief * call.conformity
    for side in range(2):
        member, own, may_describe = members[side], traits[-1], True
        for level in range(LEVELS):
            key = given[side, level]
            if level != OWN:
                if key and may_describe:
                    own.keys[level] = key
                    member.has_traits |= level != GROUP
                key = own.keys[level]
            rows[side, level] = -1
            if not key:
                continue
            row, is_new = admit(directory, key)
            rows[side, level], trait = row, traits[row]
            if is_new or (level == OWN and not member.has_row):
                trait.since, trait.lessons, trait.teacher.tenure = call.time, 0, 0
                for other in range(LEVELS):
                    trait.keys[other] = 0
                for measure in range(gaussians.shape[1]):
                    hierarchy.start(gaussians[row, measure], side, level, key)
            is_itself = side == USER and level == OWN
            if is_itself:
                age = max(call.time - trait.since, 0) + FIRST_AGE
                user, tenure = trait, min(age / SENIOR_AGE, 1.0) ** 2
            seniority = _seniority(trait.teacher, tenure, call.time)
            voices[side, level] = (
                1 if is_itself else credibility * seniority * _ration(seniority, user)
            )
            trait.lessons += 1 if is_itself else voices[side, level]
            if level == OWN:
                own, may_describe, member.has_row = trait, seniority == 1, True
    return credibility * _ration(_seniority(teacher, tenure, call.time), user)


@step
def find(
    members: tuple, directory: Directory, traits: np.ndarray, given: np.ndarray, rows: np.ndarray
) -> bool:
    """Find a call's rows, and say whether its user and its service both have one."""
    for side in range(2):
        own = rows[side, OWN] = row_of(directory, given[side, OWN])
        if own < 0 or not members[side].has_row:
            return False
        for level in range(OWN + 1, LEVELS):
            key = traits[own].keys[level]
            rows[side, level] = row_of(directory, key) if key else -1
    return True


@step
def newness(members: tuple, traits: np.ndarray, rows: np.ndarray) -> float:
    """From 0 to 1: how new the newer of a call's members with traits is."""
    newest = 0.0
    for side in range(2):
        if members[side].has_traits:
            newest = max(newest, NEW_LESSONS / (NEW_LESSONS + traits[rows[side, OWN]].lessons))
    return newest
