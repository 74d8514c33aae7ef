"""Ranks the switches that help by how well they locate the fault. A pass may only expose another's."""

from collections.abc import Sequence
from typing import get_args

from oddlane.jobs.explain.result import Role
from oddlane.jobs.explain.search import Found
from oddlane.jobs.explain.switches import Candidate, pass_name
from oddlane.jobs.explain.trace import Trace


def ranked(found: Sequence[Found], order: Sequence[Candidate], failing: Trace) -> dict[Found, Role]:
    """Gives each switch its role, best first. Those of one role stay in the order of the candidates."""
    roles = {each: _role(each, found, failing) for each in found}
    best_first = sorted(
        found, key=lambda each: (get_args(Role).index(roles[each]), order.index(each.group[0]))
    )
    return {each: roles[each] for each in best_first}


def _role(one: Found, found: Sequence[Found], failing: Trace) -> Role:
    stopped_in = pass_name(failing.stopped_pass)
    if any(each.name == stopped_in for each in one.group):
        return "stops-here"
    stops_later = (stopped_in or failing.stopped_stage) and one.group[0].kind == "pass"
    prepares = all(each.prepares for each in one.group)
    feeds_another = any(_feeds(one, other, failing) for other in found if not other.group[0].prepares)
    return "may-only-expose" if stops_later or prepares or feeds_another else "lead"


def _feeds(one: Found, other: Found, failing: Trace) -> bool:
    """Whether `other` has nothing to do once `one` is off, and not the other way round."""
    ours, theirs = one.group[0].name, other.group[0].name
    fell_idle = theirs in _at_work(failing) - _at_work(one.attempt.trace)
    return fell_idle and ours in _at_work(other.attempt.trace)


def _at_work(trace: Trace) -> set[str]:
    used = trace.used
    return {*map(pass_name, used["triton-pass"]), *used["fx-pass"], *used["lowering"], *used["decomposition"]}
