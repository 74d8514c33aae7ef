"""Run in an environment with torch and Triton, by test_references.py."""

import inspect
import math
import re
from dataclasses import replace

import pytest
import torch
import triton.language as tl
from _oddlane.fuzz.graphs import decomposed, reference, shrink
from _oddlane.fuzz.graphs.generate import generate
from _oddlane.fuzz.graphs.program import Graph, Input, Step, Values
from _oddlane.fuzz.kernels import Kernels, run
from _oddlane.fuzz.kernels import reference as kernel_reference
from _oddlane.fuzz.kernels.generate import leaf
from _oddlane.fuzz.kernels.program import Kernel, Node, Trial
from _oddlane.fuzz.kernels.rules import LEAVES, RULES


def has_one_answer(code, *values, dtype=torch.float32):
    steps = tuple(Step("", f"x = {line}") for line in code.split("; "))
    graph, trial = Graph((Input("x", (len(values),), dtype),), steps), (Values(values),)
    if not reference.is_defined(graph, trial):
        return False
    want = reference.call(graph, trial, "cpu")
    return reference.references_agree(graph, trial, want, reference.tolerance(graph, trial, want))


@pytest.mark.parametrize(
    ("code", "settled", "open_"),
    [
        ("x.int()", (1.5, -2.0), (1.5, math.nan)),
        ("x.log(); x.exp(); x.floor()", (2.5, 3.5), (3.0, 7.0)),
        ("x.relu(); 1 / x", (2.0, math.nan), (2.0, -1.0)),
        ("x - x; x.signbit() & x.isnan()", (1.0, 2.0), (1.0, math.inf)),
        ("x.exp(); x.argmax()", (1.0, 2.0), (2.0,) * 8),
        ("torch.max_pool1d_with_indices(x[None], 2)", (1.0, math.nan), (math.nan, math.nan)),
        ("torch.linspace(0, 7, 50, dtype=x.dtype if x[0] else torch.int16)", (1.0,), (0.0,)),
        ("x.quantile(x[0])", (0.5, 2.0), (2.0, 0.5)),
        ("x.frexp()", (1.0, 3.0), (1.0, math.nan)),
        ("torch.linalg.eigvals(x.diag()).abs().amax()", (1.0, 3.0), (1.0, math.nan)),
        (
            "torch.ops.aten.fractional_max_pool2d(x.new_ones(1, 4, 4), [1, 1], [2, 2], x[None, None])",
            (0.25, 0.5),
            (0.25, 1.0),
        ),
        ("torch.nn.functional.one_hot(x.long().repeat(50))", (3.0,), (32767.0,)),
        ("torch.max_pool1d_with_indices(x[None], 2)", (1.0, 2.0), (2.0, 2.0)),
        ("x.cummin(0)", (2.0, 1.0), (1.0, 1.0)),
        ("x.unfold(0, 2, int(x[0]))[:, 1:].add_(1)", (2.0, 0.0, 0.0, 0.0), (1.0, 0.0, 0.0, 0.0)),
        (
            "x if x[0] else x.byte(); torch.ops.aten.upsample_bilinear2d(x[None, None, None], [1, 3], False)",
            (1.0, 2.0),
            (0.0, 1.0),
        ),
        (
            "torch.native_group_norm(x.view(int(x[0]), -1, 2), None, None, 1, 2, 2, 1, 0.5)[0]",
            (1.0, 0.0, 3.0, 4.0),
            (2.0, 0.0, 3.0, 4.0),
        ),
        ("torch.linalg.matrix_rank(x.diag())", (1.0, 3.0), (1.0, math.inf)),
        ("torch.conv1d(x.new_ones(1, 1, 4), x[None, None])", (1.0, 3.0), (1.0, math.nan)),
        (
            "torch.ops.aten.max_unpool2d(x[None, None], torch.tensor([[[1, 1]]]), [1, 3])",
            (2.0, 2.0),
            (2.0, 3.0),
        ),
        ("torch.searchsorted(x, 2.0)", (1.0, 3.0), (3.0, 1.0)),
    ],
)
def test_what_torch_leaves_open_is_not_held_against_the_compiler(code, settled, open_):
    assert has_one_answer(code, *settled)
    assert not has_one_answer(code, *open_)


def test_a_gradient_for_which_eager_has_two_formulas_has_no_answer():
    def agree(*values):
        graph = replace(alone("prod", "x = x.prod()", *values), backward=True)
        want = reference.call(graph, graph.trials[0], "cpu")
        return reference.references_agree(graph, graph.trials[0], want, reference.Tolerance(1e-3, 1e-3))

    assert agree(1.0, 2.0)
    assert not agree(1.0, math.nan)


def test_a_random_program_has_no_answer():
    assert not has_one_answer("torch.rand_like(x) > 2", 1.0)


@pytest.mark.parametrize(("code", "differs"), [("x = x.exp()", True), ("x = x.cumsum(0)", False)])
def test_nan_for_an_infinity_counts_only_where_lanes_are_not_combined(code, differs):
    graph, trial = Graph((Input("x", (2,), torch.float32),), (Step("", code),)), (Values((math.inf,)),)
    want = reference.call(graph, trial, "cpu")
    got = want | {"": torch.full((2,), math.nan)}
    assert bool(reference.difference(got, want, reference.tolerance(graph, trial, want))) == differs


def test_a_later_step_may_not_make_a_finding_of_nan_for_an_infinity():
    assert has_one_answer("x // 1; x.argmin()", 1.0, math.nan)
    assert not has_one_answer("x // 1; x.argmin()", 1.0, math.inf)
    assert not has_one_answer("x.sum(); x.clamp(min=-1)", -math.inf, math.inf)


def alone(name, code, *values):
    return Graph((Input("x", (len(values),), torch.float32),), (Step(name, code),), ((Values(values),),))


def test_a_decomposition_that_loses_a_nan_is_seen_without_compiling(monkeypatch):
    from torch._inductor.decomposition import select_decomp_table

    graph = alone("silu", "x = torch.nn.functional.silu(x)", 1.0, math.nan)
    assert not decomposed.differs(graph)
    monkeypatch.setitem(
        select_decomp_table(), torch.ops.aten.silu.default, lambda x: (x * x.sigmoid()).nan_to_num()
    )
    assert decomposed.differs(graph)


def test_an_operation_can_be_shrunk_to_a_call_inside_it():
    simpler = shrink.simpler_structure(alone("log_softmax", "x = x.log_softmax(0)", 1.0, 2.0))
    assert {"amax", "exp", "log"} <= {each.steps[0].operation for each in simpler}


def test_every_function_of_the_language_has_a_rule():
    written = " ".join([*(rule.template for rule in RULES), *LEAVES.values(), "tl.arange"])
    words = set(re.findall(r"\w+", written))
    functions = [
        name for name in tl.__all__ if inspect.isfunction(getattr(getattr(tl, name), "fn", getattr(tl, name)))
    ]
    assert len(functions) > 90
    assert set(functions) - words == set()


def test_operations_with_rules_for_their_arguments_are_generated():
    for name in ("where", "einsum", "embedding", "bucketize"):
        graph = generate(1, 0, (name,))
        assert any(reference.is_defined(graph, trial) or graph.stray for trial in graph.trials), name


@pytest.mark.parametrize("name", ["clamp_min", "fliplr", "gather", "unbind", "vander"])
def test_the_sweep_takes_an_operation_to_a_nan_an_infinity_and_a_tail(name):
    for seed in range(3):
        graph = generate(seed, 0, (name,))
        defined = [trial for trial in graph.trials if reference.is_defined(graph, trial)]
        assert (graph.odd_values(*defined), graph.has_tail) == (["nan", "inf"], True)


def test_a_mask_with_one_true_lane_keeps_it_when_the_step_that_made_it_is_dropped():
    steps = (Step("isnan", "x = x.isnan()"), Step("argmax", "x = x.byte().argmax()"))
    graph = Graph((Input("x", (40,), torch.float32),), steps, ((Values((1.0,), ((30, math.nan),)),),))
    (shorter,) = (each for each in shrink.shorter(graph) if each.dtype == torch.bool)
    assert reference.call(shorter, shorter.trials[0], "cpu")[""] == 30


def kernel(template, type_, values, **types):
    root = Node("test", template, (), type_, ("N",), (leaf(type_, ("N",)),))
    return Kernel(
        root,
        (1, 4, 1),
        trials=(Trial(tuple(map(float, values)), values if type_ == "I" else (0,), 0),),
        **types,
    )


@pytest.mark.parametrize(
    ("template", "type_", "values", "types", "want"),
    [
        ("({0} // 2)", "I", (-3, 3), {}, [-1, 1]),
        ("({0} % 2)", "I", (-3, 3), {}, [-1, 1]),
        ("({0} + 1)", "I", (127, 0), {"integer_type": "int8"}, None),
        ("({0} + 1)", "I", (255, 0), {"integer_type": "uint8"}, [0, 1]),
        ("({0} + 1)", "I", (2**31 - 1, 0), {}, None),
        ("(({0} + 1) // {0})", "I", (1, 0), {}, None),
        ("tl.load(y + {0})", "I", (0, -1), {}, None),
        ("({0} + 1)", "F", (2047, 0), {"float_type": "float16"}, [2048, 1]),
        ("({0} + 1)", "F", (2048, 0), {"float_type": "float16"}, None),
        ("tl.maximum({0}, 1)", "F", (math.nan, 0), {}, None),
        ("tl.max({0}, 0, keep_dims=True)", "F", (math.nan, 3), {}, [3, 3]),
        ("tl.max({0}, 0, keep_dims=True)", "F", (math.nan,), {}, None),
        ("libdevice.round({0})", "F", (-2.5, 0.5), {}, [-3, 1]),
        ("libdevice.float2int_rn({0})", "F", (-2.5, 1.5), {}, [-2, 2]),
        # The first word of Random123's known answer for a counter and a key of zeros is 0x6627e8d5.
        ("(tl.randint({0}, {0}) >> 8).to($T)", "I", (0,), {}, [0x6627E8] * 2),
        ("tl.inline_asm_elementwise('', '', [{0}, {0}], $T, True, 4)", "I", (1, 2), {}, [0, 0]),
        ("tl.inline_asm_elementwise('', '', [{0}, {0}], $T, True, 8)", "I", (1, 2), {}, None),
        ("tl.cumsum({0}, 0, reverse=True)", "F", (1, 2), {}, [6, 5]),
    ],
)
def test_the_numpy_language_is_exact_or_refuses(template, type_, values, types, want):
    vetted = kernel_reference.vet(kernel(template, type_, values, **types), most_trials=1)
    assert (vetted and kernel_reference.expected(vetted, vetted.trials[0])[2].data[:2].tolist()) == want


def test_a_loop_that_makes_no_trip_does_not_hide_an_invalid_body():
    loop = kernel("$r = {0}\nfor $i in range(k):\n    tl.atomic_add($slot + $lanes, $r)", "I", (1, 2))
    assert kernel_reference.vet(loop, most_trials=1).trials == loop.trials
    assert kernel_reference.vet(replace(loop, integer_type="int8"), most_trials=1) is None


def test_a_block_of_no_lanes_is_refused_even_where_it_is_never_reached():
    never = "$r = {0}\nif k > 99:\n    $r += tl.sum(tl.zeros([$scales], $T))"
    narrow = kernel(never, "F", (1, 2))
    assert kernel_reference.vet(narrow, most_trials=1) is None
    assert kernel_reference.vet(replace(narrow, sizes=(1, 32, 1)), most_trials=1)


@pytest.mark.parametrize(
    ("said", "is_a_finding"), [("Unsupported conversion", False), ("operand does not dominate its use", True)]
)
def test_a_back_end_that_says_what_it_lacks_has_not_crashed(said, is_a_finding, monkeypatch):
    monkeypatch.setattr(run, "output_so_far", lambda: f"kernel.py:4:2: error: {said}")
    assert (run._of_compiler(RuntimeError("PassManager::run failed")) != "discarded") == is_a_finding


def test_one_round_has_a_defined_kernel_for_nearly_every_operation_and_comes_out_the_same_again():
    fuzzer = Kernels("ptx")
    names = fuzzer.operations()
    made = [fuzzer.generate(7, number, ()) for number in range(len(names))]
    assert len(set(names) - {name for each in made if each for name in fuzzer.coverage(each)}) <= 2
    assert repr([fuzzer.generate(7, number, ()) for number in range(10)]) == repr(made[:10])
