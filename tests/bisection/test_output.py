"""Which differences in printed output count."""

import uuid
from random import Random

import pytest

from oddlane.jobs.bisect.oracle import Oracle
from oddlane.jobs.bisect.output import RUNS_TO_LEARN_NOISE, OutputChange
from oddlane.jobs.model import Run

MLIR = 'module {{\n  %{0} = tt.load %arg0 : tensor<64x{1}> loc(#loc{2})\n}}\n#loc{2} = loc("a.py":{2}:1)\n'


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tensor([5., 5.])", "tensor([nan, nan])"),
        ("tensor([5.])", "tensor([6.])"),
        ("0.1", "0.2"),
        ("1.2345", "1.2347"),
        ("1000000", "1000001"),
        ("inf", "-inf"),
        ("max 5.0 min 3.0", "max 6.0 min 3.0"),
        ("equal: True", "equal: False"),
        ("torch.float16", "torch.float32"),
        ("bits 0x7fc00000", "bits 0xffc00000"),
        ("torch 2.13.0 gives 1 in 3 ms", "torch 2.14.1 gives 2 in 4 ms"),
        ("", "MISMATCH"),
        ("MISMATCH", ""),
        ("1\n2", "2\n1"),
        (MLIR.format(0, "i32", 1), MLIR.format("x", "i1", 2)),
    ],
)
def test_a_changed_value_counts(old, new):
    change = OutputChange.between([old], [new])

    assert change.changes_in(old) == ""
    assert change.changes_in(new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tensor([0.3333, -0.0000])", "tensor([0.3334,  0.0000])"),
        ("1.2345e+08", "1.2346e+08"),
        ("0.30000001192092896", "0.3"),
        ("max error 0.0", "max error 9.5e-07"),
        ("nan 5.", "-nan 5.0000"),
        ("torch 2.13.0+cpu", "torch 2.15.0.dev20261201+cu130"),
        ("CUDA version: 12.8", "CUDA version: 13.0"),
        ("oddtoy 1.4", "oddtoy 1.5"),
        ("at 4fa3b2c91d", "at 0c11ffe2ab"),
        ("took 2, 1.5ms, 3 seconds, 80 GB/s", "took 3, 2.5ms, 4 seconds, 70 GB/s"),
        ("compile_time (s): 2", "compile_time (s): 3"),
        ("2026-12-29 16:00:01,5 done", "2026-12-30 09:10:11,7 done"),
        ("<Kernel at 0x7f3a2c001230> 140234567890123", "<Kernel at 0x1c2d3e0> 94234567890123"),
        ("/cache/a1/triton/__init__.py", "/cache/other/lib/triton/__init__.py"),
        (MLIR.format(0, "i32", 1), MLIR.format("x", "i32", 2)),
    ],
)
def test_rounding_versions_times_and_addresses_do_not(old, new):
    assert OutputChange.between([old], [new], names=("1.4", "1.5")) is None


def noisy(random, value, slowness=1):
    coins = [random.random() < 0.5 for _ in range(3)]
    lines = [
        f"run job{uuid.UUID(int=random.getrandbits(128)).hex} drew {random.gauss():.4f} and got {value}",
        *(f"coin {name}: {coin}" for name, coin in zip("abc", coins, strict=True)),
        f"bits {[random.getrandbits(1) for _ in range(20)]}",
        f"{slowness * random.uniform(2e-5, 2.5e-5)}",
        *["retrying"] * random.randrange(3),
    ]
    return Run(outcome="pass", printed="\n".join(lines))


def test_noise_is_no_difference_and_hides_none():
    for random in map(Random, range(30)):
        old, same, new = (
            [noisy(random, *how) for _ in range(RUNS_TO_LEARN_NOISE)] for how in (["5."], ["5.", 3], ["nan"])
        )
        assert Oracle.of_ends(old, same, by="output") == Oracle()
        oracle = Oracle.of_ends(old, new, by="output")
        assert [oracle.classify(noisy(random, value)) for value in ("5.", "nan", "6.")] == [
            "old",
            "new",
            "skip",
        ]


def test_a_few_runs_are_not_enough_to_call_it_a_difference():
    old, new = (
        [Run(outcome="pass", printed=text)] * (RUNS_TO_LEARN_NOISE - 1) for text in ("heads", "tails")
    )

    assert Oracle.of_ends(old, new, by="output") == Oracle(runs_to_learn=RUNS_TO_LEARN_NOISE)


@pytest.mark.parametrize(("old", "new"), [("got 1", "got 2"), ("ok", "wrong"), ("", "wrong"), ("wrong", "")])
def test_an_error_that_the_script_caught_is_like_neither_end(old, new):
    assert OutputChange.between([old], [new]).changes_in("ImportError: no such name") is None


def test_one_of_two_changes_is_enough_and_only_it_is_shown():
    change = OutputChange.between(["a 1\nb 1\nc 1"], ["a 2\nb 2\nc 1"])

    assert change.changes_in("a 1\nb 2\nc 7") == "- b 1\n+ b 2"
