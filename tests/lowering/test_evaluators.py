"""Code written by hand to fool a reader that only searches for a telling line."""

import math

import numpy as np
import pytest

from oddlane.repro.lowering.amd_lane import follow_amdgcn
from oddlane.repro.lowering.memory import Run
from oddlane.repro.lowering.ptx_thread import follow_ptx
from oddlane.repro.lowering.scalars import UnreadableError
from oddlane.repro.targets.mlir import Mlir


def arguments(lanes, x=(5, 6)):
    return Run({"x": np.array(x, np.int32), "out": np.full(lanes, 99, np.int32), "n": 2})


def ptx(middle, **changed):
    """`middle` finds the lane's address in %rd3 and its mask in %p1, and leaves its result in %r9."""
    run = arguments(32, **changed)
    follow_ptx(
        f""".visible .entry k(.param .u64 k_param_0, .param .u64 k_param_1, .param .u32 k_param_2)
        {{
        ld.param.u64 %rd1, [k_param_0]; ld.param.u64 %rd2, [k_param_1]; ld.param.u32 %r1, [k_param_2];
        mov.u32 %r2, %tid.x; setp.lt.s32 %p1, %r2, %r1;
        mad.wide.s32 %rd3, %r2, 4, %rd1; mad.wide.s32 %rd4, %r2, 4, %rd2;
        {middle}
        st.global.b32 [ %rd4 + 0 ], {{ %r9 }};
        ret;
        }}""",
        run,
    )
    return run


LOAD = "@%p1 ld.global.b32 { %r9 }, [ %rd3 + 0 ];"


@pytest.mark.parametrize(
    ("middle", "lanes"),
    [
        (f"mov.u32 %r9, 0x0; {LOAD}", [5, 6, 0]),
        (f"mov.u32 %r8, 0x0; {LOAD}", [5, 6, "undefined"]),
        (f"// mov.u32 %r9, 0x0;\n{LOAD}", [5, 6, "undefined"]),
        (f"@%p1 mov.u32 %r9, 0x0; {LOAD}", [5, 6, "undefined"]),
        (f"mov.u32 %r9, 0x0; mov.u32 %r9, %r7; {LOAD}", [5, 6, "undefined"]),
        (f"{LOAD} @!%p1 mov.u32 %r9, -3;", [5, 6, -3]),
        (f"{LOAD} selp.b32 %r9, %r9, 7, %p1;", [5, 6, 7]),
        (f"mov.u32 %r9, 1; @!%p1 bra $L__BB0_2;\n{LOAD}\n$L__BB0_2:\n", [5, 6, 1]),
    ],
)
def test_ptx_follows_the_register_that_is_stored(middle, lanes):
    run = ptx(middle)

    assert run["out"][:3] == lanes
    assert run.strays == []


def test_ptx_sees_a_load_that_lost_its_predicate():
    assert ptx(LOAD.removeprefix("@%p1 ")).strays[:2] == ["read x[2]", "read x[3]"]


@pytest.mark.parametrize(("relation", "on_nan"), [("ne", 0), ("neu", 1), ("nan", 1), ("eq", 0), ("equ", 1)])
def test_ptx_tells_ordered_comparisons_from_unordered(relation, on_nan):
    run = ptx(f"mov.b32 %r3, 0f7FC00000; setp.{relation}.f32 %p2, %r3, %r3; selp.b32 %r9, 1, 0, %p2;")

    assert run["out"][0] == on_nan


@pytest.mark.parametrize(
    "middle",
    [
        "shfl.sync.bfly.b32 %r9, %r2, 1, 31, -1;",
        "ld.shared.b32 %r9, [ %rd3 + 0 ];",
        "mov.u32 %r9, %clock;",
        "add.sat.s32 %r9, %r2, %r2;",
        "\n$L__again:\nbra.uni $L__again;",
    ],
)
def test_ptx_never_guesses(middle):
    with pytest.raises(UnreadableError):
        ptx(middle)


def amd(middle):
    """`middle` finds x in s[4:5], its offset in v2 and its mask in vcc, and leaves its result in v1."""
    run = arguments(64)
    lines = f"""s_load_dwordx4 s[4:7], s[0:1], 0x0 | s_load_dword s3, s[0:1], 0x10
        v_cmp_gt_i32_e32 vcc, s3, v0 | v_lshlrev_b32_e32 v2, 2, v0
        {middle}
        global_store_dword v2, v1, s[6:7] | s_endpgm
        .amdhsa_kernel k | .amdhsa_user_sgpr_count 2"""
    follow_amdgcn(lines.replace("|", "\n"), run)
    return run


UNDER_EXEC = """s_and_saveexec_b64 s[0:1], vcc | {}
    global_load_dword v1, v2, s[4:5] | s_or_b64 exec, exec, s[0:1]"""
FROM_BUFFER = """s_mov_b64 s[8:9], s[4:5] | s_mov_b32 s10, {} | s_mov_b32 s11, 0x27000 | v_bfrev_b32_e32 v3, 1
    v_cndmask_b32_e32 v3, v3, v2, vcc | buffer_load_dword v1, v3, s[8:11], {} offen"""


@pytest.mark.parametrize(
    ("middle", "masked", "guard"),
    [
        ("v_mov_b32_e32 v1, 0 |" + UNDER_EXEC.format(""), 0, "exec mask"),
        ("v_mov_b32_e32 v3, 0 |" + UNDER_EXEC.format(""), "undefined", "exec mask"),
        (UNDER_EXEC.format("v_mov_b32_e32 v1, 0"), "undefined", "exec mask"),
        (FROM_BUFFER.format("0x7ffffffe", 0), 0, "range check"),
    ],
)
def test_amd_follows_the_lane(middle, masked, guard):
    run = amd(middle)

    assert (run["out"][:3], run.guards, run.strays) == ([5, 6, masked], {guard}, [])


def test_amd_sees_a_buffer_so_large_that_masked_lanes_are_in_range():
    assert amd(FROM_BUFFER.format(-1, 0)).strays == [f"read x[{2**29}]"]


@pytest.mark.parametrize(
    "middle",
    ["v_mov_b32_dpp v1, v0 row_shr:1", "v_add_u32_e64 v1, v0, v0 clamp", FROM_BUFFER.format(64, "s3")],
)
def test_amd_never_guesses(middle):
    with pytest.raises(UnreadableError):
        amd(middle)


def mlir(signature, body):
    result = signature.rpartition("-> ")[2]
    module = f"func.func @f{signature} {{\n{body}\nreturn %r : {result}\n}}"
    return Mlir("mlir", {}, {"mlir-opt": "mlir-opt-22"}).opt(module)


def test_an_access_that_stays_but_became_valid_is_not_kept():
    function = mlir("(%v: vector<2xf32>) -> f32", "%r = vector.extract %v[1] : f32 from vector<2xf32>")

    assert function([1.0, 2.0]) == 2.0
    assert function.fate([1.0, 2.0]) == "real data"


def test_mlir_comparisons_agree_with_its_own_folder():
    predicates = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split()  # noqa: SIM905
    inputs = "%a = arith.constant dense<[1.0, 2.0, 3.0, 0x7FC00000]> : vector<4xf32>\n"
    inputs += (
        "%b = arith.constant dense<2.0> : vector<4xf32>\n%all0 = arith.constant dense<0> : vector<64xi1>\n"
    )
    body = [inputs]
    for row, predicate in enumerate(predicates):
        for lane in range(4):
            step = 4 * row + lane
            body += [
                f"%a{step} = vector.extract %a[{lane}] : f32 from vector<4xf32>",
                f"%b{step} = vector.extract %b[{lane}] : f32 from vector<4xf32>",
                f"%c{step} = arith.cmpf {predicate}, %a{step}, %b{step} : f32",
                f"%all{step + 1} = vector.insert %c{step}, %all{step}[{step}] : i1 into vector<64xi1>",
            ]
    module = "func.func @f() -> vector<64xi1> {\n" + "\n".join(body) + "\nreturn %all64 : vector<64xi1>\n}"
    target = Mlir("mlir", {}, {"mlir-opt": "mlir-opt-22"})

    followed, folded = target.opt(module), target.opt(module, "--canonicalize")

    assert "arith.cmpf" in followed.operations
    assert "arith.cmpf" not in folded.operations
    assert followed() == folded()


def test_mlir_integers_wrap_and_infinities_are_read():
    wrapping = mlir("(%a: i8) -> i8", "%r = arith.addi %a, %a : i8")
    infinity = mlir("() -> f16", "%r = arith.constant 0xFC00 : f16")

    assert (wrapping(100), infinity()) == (-56, -math.inf)


def test_mlir_never_guesses():
    with pytest.raises(UnreadableError, match=r"math\.exp"):
        mlir("(%a: f32) -> f32", "%r = math.exp %a : f32")(1.0)
