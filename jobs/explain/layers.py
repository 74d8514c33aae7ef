"""Finds the layer: by where the compiler stopped, by running with less of it, or by a switch."""

import re
from dataclasses import dataclass, replace

from oddlane.jobs.explain.result import Basis, Layer
from oddlane.jobs.explain.runs import Failure, Runner, Trial
from oddlane.jobs.explain.search import PASSES_TO_CONFIRM
from oddlane.jobs.explain.switches import Candidate, back_end
from oddlane.jobs.model import CaseTest

BACK_ENDS: dict[str | None, Layer] = {
    None: "eager",
    "eager": "dynamo",
    "aot_eager": "aot-autograd",
    "aot_eager_decomp_partition": "aot-autograd",
}
"""CompilerBisector's back ends, each with the layer that it adds to the one before."""
STAGES: dict[str, Layer] = {
    "source": "triton-frontend",
    "ttir": "triton-passes",
    "ttgir": "triton-passes",
    "cubin": "ptxas",
}
"""The layer of each of Triton's stages. Any other stage is LLVM's."""
TRITONS_FRAME = re.compile(r'File ".*/triton/(runtime|compiler|language|backends)/')


@dataclass(frozen=True)
class Location:
    layer: Layer = "unknown"
    basis: Basis = "none"
    in_torch: bool = False
    """The switches of `torch.compile` may help."""
    in_triton: bool = False
    passed: tuple[Runner, Trial] | None = None
    """The passing run that the layer rests on."""


def locate(failure: Failure, runner: Runner) -> Location:
    """Finds the layer, as far as that is possible before any switch is tried."""
    trace = failure.attempt.trace
    if trace.stopped_stage:
        layer = "triton-passes" if trace.stopped_pass else STAGES.get(trace.stopped_stage, "llvm")
        return Location(layer, "stopped", in_torch=bool(trace.used["dynamo"]), in_triton=True)
    if trace.used["dynamo"]:
        *lower, highest = (Trial((back_end(name),)) for name in BACK_ENDS)
        (without_inductor,) = runner.run_all([highest])
        if failure.compare(without_inductor.run) == "passes":
            return Location(
                "inductor",
                "back-ends",
                in_torch=True,
                in_triton=trace.compiled_kernels,
                passed=(runner, highest),
            )
        attempts = [*runner.run_all(lower), without_inductor]
        results = [failure.compare(each.run) for each in attempts]
        first = next(at for at, result in enumerate(results) if result != "passes")
        if results[first] == "other":
            return Location(in_torch=True, in_triton=trace.compiled_kernels)
        if first:
            return Location(
                [*BACK_ENDS.values()][first], "back-ends", in_torch=True, passed=(runner, lower[first - 1])
            )
        trace = attempts[0].trace
    if trace.compiled_kernels:
        return Location(in_triton=True)
    if trace.used["interpreted"]:
        return Location("triton-frontend", "interpreter")
    if TRITONS_FRAME.search(failure.attempt.run.output):
        return Location("triton-frontend", "launch")
    return Location("eager", "no-compiler")


def refine(location: Location, best: Candidate | None, failure: Failure, runner: Runner) -> Location:
    """Refines the layer after the search. `best` is the top-ranked switch."""
    if location.basis == "stopped":
        return location
    if best and best.layer != "unknown":
        # The last back end has Inductor's own decompositions too, and Triton compiles Inductor's kernels.
        is_finer = best.kind == "decomposition" and location.layer == "aot-autograd"
        is_lower = best.compiler == "triton" and not best.prepares
        if best.layer != location.layer and (is_finer or is_lower or location.layer == "unknown"):
            return Location(best.layer, "switch")
    if location.in_triton and not location.in_torch:
        return _by_the_interpreter(failure, runner)
    return location


def rests_on_a_flake(location: Location, failure: Failure) -> bool:
    """Repeats its passing run. A confirmed switch makes this needless."""
    if location.passed is None:
        return False
    runner, trial = location.passed
    return any(failure.compare(each.run) == "same" for each in runner.run_all([trial] * PASSES_TO_CONFIRM))


def _by_the_interpreter(failure: Failure, runner: Runner) -> Location:
    test, catalogue = runner.test, runner.executor.catalogue
    if isinstance(test, CaseTest) and "interpreter" not in catalogue.targets_of(catalogue.case(test.case)):
        return Location()
    interpreter, trial = replace(runner, target="interpreter"), Trial(record=False)
    (interpreted,) = interpreter.run_all([trial])
    return {
        "same": Location("triton-frontend", "interpreter"),
        "passes": Location("triton-passes", "elimination", passed=(interpreter, trial)),
        "other": Location(),
    }[failure.compare(interpreted.run)]
