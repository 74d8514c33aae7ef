"""The grammar of kernels: one rule for each way to make a block of some type and shape.

In a template:

    {T} {bool} {index} ...  an operand of that type. `T` is the result's, and `U` is any, the same each time
    {T:rows}                an operand of another shape; see `generate.OPERAND_SHAPES`
    {start}                 a loop's first value, which is often a constant, as in people's kernels
    {body} {carried}        a loop's new value, and its old one
    {0}                     the first operand again
    [[a|b|c]]               a choice. The first is the plainest
    $T $shape $size         the result's type, shape and number of lanes; `$first` and `$last` are sizes
    $lanes                  each lane's position
    $inner_lanes $inner     the same for the first operand, and its last size
    $scales                 how many scales that last size needs, at one for 32 lanes
    $memory $slot           the input of this type, and a part of it that only this rule writes
    $r $i                   the result's name, if the template assigns it, and the loop's counter

Types: `F` and `I` are the kernel's float and integer inputs. `index` is an int32 that is safe to add to a
pointer. A rule need not be valid for every operand: `blocks` refuses what has no defined result.
"""

from dataclasses import dataclass

FLOATS = ("F", "f32")
INTEGERS = ("I", "i32")
NUMBERS = FLOATS + INTEGERS
ALL = (*NUMBERS, "bool")
STORED = ("F", "I")
INDEX = ("index",)
BLOCKS = (1, 2, 3)


@dataclass(frozen=True)
class Rule:
    name: str
    types: tuple[str, ...]
    template: str
    ranks: tuple[int, ...] = (0, *BLOCKS)
    weight: float = 1
    last: bool = False
    """It rounds, so nothing may be computed from it."""
    backend: str = ""
    """`cuda` or `hip`, if only that one has it."""


def _each(names: str, types: tuple[str, ...], template: str, **fields: object) -> list[Rule]:
    return [Rule(name, types, template.replace("@", name), **fields) for name in names.split()]  # type: ignore[arg-type]


def _operators(table: dict[str, str], types: tuple[str, ...], template: str) -> list[Rule]:
    return [Rule(name, types, template.replace("@", sign)) for name, sign in table.items()]


OFFSET = "[[| + 16| + 3| + 64| + 1]]"
LEAVES = {
    "F": f"tl.load(x + $lanes{OFFSET})",
    "I": f"tl.load(y + $lanes{OFFSET})",
    "f32": f"tl.load(x + $lanes{OFFSET}).to(tl.float32)",
    "i32": f"tl.load(y + $lanes{OFFSET}).to(tl.int32)",
    "bool": f"(tl.load(y + $lanes{OFFSET}) > 1)",
    "index": "$lanes",
}
CARRIED = "$carried"
"""The value that the innermost loop carries."""

STEPS = "[[2|4|8|16|3|32|64]]"
SHIFTS = "[[1|2|4|8|16|5|64]]"
INDEX_RULES = [
    *_operators({"index-add": "+", "index-sub": "-"}, INDEX, f"({{index}} @ {SHIFTS})"),
    Rule("index-div", INDEX, f"({{index}} // {STEPS})", weight=4),
    Rule("index-mod", INDEX, f"({{index}} % {STEPS})", weight=2),
    *_operators(
        {"index-and": "&", "index-or": "|", "index-xor": "^"}, INDEX, "({index} @ [[1|3|4|7|8|15|-4|-16]])"
    ),
    *_operators({"index-shift-left": "<<", "index-shift-right": ">>"}, INDEX, "({index} @ [[1|2|0]])"),
    *_operators(
        {"index-sum": "+", "index-difference": "-", "index-bits": "[[&|^]]"}, INDEX, "({index} @ {index})"
    ),
    Rule("index-mul", INDEX, "({index} * [[2|-1|0|3|4]])"),
    Rule("index-reverse", INDEX, "([[0|15|16|63|64|n]] - {index})"),
    Rule("index-runtime", INDEX, "({index} [[+|-|%|//]] n)"),
    Rule("index-clamp", INDEX, "tl.[[minimum|maximum]]({index}, [[0|4|16|n|7]])"),
    Rule("index-where", INDEX, "tl.where({bool}, {index}, {index})"),
    Rule("index-constant", INDEX, "tl.full($shape, [[0|1|4|16|-8]], tl.int32)", weight=0.5),
    Rule("index-cast", INDEX, "{index}.to(tl.[[int64|int16|int8|uint8]]).to(tl.int32)"),
    Rule("index-loaded", INDEX, "({i32} & [[7|63]])", weight=0.5),
    Rule(
        "index-outer",
        INDEX,
        "({index:rows}[:, None] * [[1|16|2|0|$last]] + {index:columns}[None, :])",
        (2,),
        8,
    ),
    Rule("index-trans", INDEX, "tl.trans({index:reversed})", (2,)),
    Rule("index-reshape", INDEX, "tl.reshape({index:reshaped}, $shape)", BLOCKS),
    Rule("program_id", INDEX, "({index} + tl.[[program_id|num_programs]](0) * [[16|1|$size]])", weight=0.5),
    Rule("counter", INDEX, "({index} + $i * [[$size|1|16|-1]])", weight=12),
    Rule("cdiv", INDEX, f"tl.cdiv({{index}} & 63, {STEPS})", weight=0.3),
    Rule("swizzle2d", INDEX, "tl.swizzle2d({index} & 7, {index} & 3, 8, 4, [[2|3]])[[[0|1]]]", weight=0.2),
    Rule("hints", INDEX, "tl.max_contiguous(tl.multiple_of($lanes + 0, $size), $size)", (1,), 0.3),
    Rule("max_constancy", INDEX, "tl.max_constancy($lanes // 2, 2)", (1,), 0.2),
    Rule("index", ALL[:-1], "{index}.to($T)", weight=2),
    Rule("bound", ("bool",), "({index} [[<|<=|>|>=|==|!=]] [[n|4|16|0|7]])", weight=8),
    Rule("bound", ("bool",), "($lanes [[<|>=]] [[n|16|$size // 2]])", BLOCKS, 8),
    Rule("flag", ("bool",), "flag", (0,), 3),
    Rule("flag", ("bool",), "({bool} [[&|^]] flag)", BLOCKS),
    Rule("index-compare", ("bool",), "({index} [[<|<=|>|>=|==|!=]] {index})", weight=4),
]

ANY_LANE = "$memory + 8192 + {index}"
WINDOW = "tl.make_tensor_descriptor(@, [n % 64 + 1, $last], [$last, 1], $shape)"
MEMORY_RULES = [
    Rule("load", STORED, f"tl.load({ANY_LANE}[[|, cache_modifier='.cg'|, volatile=True]])", weight=14),
    Rule("masked-load", STORED, f"tl.load({ANY_LANE}, {{bool}}, [[1|0|7]])", weight=10),
    Rule("other", STORED, f"tl.load({ANY_LANE}, {{bool}}, {{T}})", weight=8),
    Rule("undefined-lanes", STORED, f"tl.where({{bool}}, tl.load({ANY_LANE}, {{0}}), {{T}})", weight=2),
    Rule(
        "block-pointer",
        STORED,
        "$r = tl.make_block_ptr($memory, (n, 24), ([[32|24]], 1), ([[0|-1|3]], [[0|8|-2]]), $shape, (1, 0))\n"
        "$r = tl.load(tl.advance($r, (0, [[0|16]])), boundary_check=(0, 1), padding_option='zero')",
        (2,),
    ),
    Rule(
        "descriptor",
        STORED,
        "tl.make_tensor_descriptor($memory, [n % 64 + 1, 48], [64, 1], $shape)"
        ".load([[[0|1|k]], [[0|16|32]]])",
        (2,),
    ),
    Rule(
        "descriptor",
        STORED,
        f"tl.load_tensor_descriptor({WINDOW.replace('@', '$memory')}, [0, 0])",
        (2,),
        0.3,
    ),
    Rule(
        "descriptor-store",
        STORED,
        f"$r = {{T}}\ntl.store_tensor_descriptor({WINDOW.replace('@', '$slot')}, [0, 0], $r)",
        (2,),
    ),
    Rule("store", STORED, "$r = {T}\ntl.store($slot + $lanes, $r[[|, $lanes < n]])", weight=3),
    Rule("store-beside", ALL, "$r = {T}\ntl.store($float_slot + $lanes, $r.to($F))", weight=2),
    Rule(
        "masked-store",
        STORED,
        "$r = {T}\ntl.store($slot + ($lanes ^ [[0|$size - 1|$size // 2]]), $r, {bool})",
    ),
    *_each("atomic_add atomic_max atomic_min atomic_xchg", STORED, "tl.@($slot + $lanes, {T})", weight=0.4),
    *_each("atomic_and atomic_or atomic_xor", ("I",), "tl.@($slot + $lanes, {T})", weight=0.3),
    Rule("atomic_cas", STORED, "tl.atomic_cas($slot + $lanes, {T}, {T})", weight=0.3),
    Rule("atomic_load", STORED, f"tl.atomic_load({ANY_LANE})", weight=0.3),
    Rule("atomic_store", STORED, "$r = {T}\ntl.atomic_store($slot + $lanes, $r, {bool})", weight=0.3),
    Rule("atomic_poll", ("bool",), "tl.atomic_poll($slot + $lanes, {I}, timeout_ns=0)", weight=0.1),
    Rule("broadcast-atomic", STORED, "tl.atomic_add($slot + $lanes, {T:rows}[:, None])", (2,), 0.4),
    Rule(
        "colliding-atomics",
        STORED,
        "$r = {T}\ntl.atomic_[[add|max|min]]($slot + ({index} & ($size - 1)), $r, {bool})",
    ),
]

ALWAYS = "propagate_nan=tl.PropagateNan.ALL"
ELEMENT_RULES = [
    Rule("add", NUMBERS, "({T} + {T})", weight=4),
    *_operators({"sub": "-", "mul": "*"}, NUMBERS, "({T} @ {T})"),
    Rule("named-arithmetic", NUMBERS, "tl.[[add|sub|mul]]({T}, {T})", weight=0.3),
    Rule("literal", NUMBERS, "({T} [[+|*|-]] [[1|0|2]])"),
    Rule("self", NUMBERS, "({T} [[-|+|*]] {0})", weight=0.5),
    *_operators({"div": "//", "mod": "%"}, INTEGERS, "({T} @ ({T} | 1))"),
    Rule("div-constant", INTEGERS, "({T} [[//|%]] [[2|3|8]])"),
    *_operators({"shift-left": "<<", "shift-right": ">>"}, INTEGERS, "({T} @ ({T} & 7))"),
    *_operators({"and": "&", "or": "|", "xor": "^"}, (*INTEGERS, "bool"), "({T} @ {T})"),
    Rule("invert", (*INTEGERS, "bool"), "(~{T})"),
    Rule("neg", NUMBERS, "(-{T})"),
    Rule("abs", NUMBERS, "tl.abs({T})"),
    Rule("compare", ("bool",), "({U} [[<|<=|>|>=|==|!=]] {U})", weight=4),
    Rule("self-compare", ("bool",), "({F} [[!=|==|<=]] {0})"),
    *_each("maximum minimum", NUMBERS, f"tl.@({{T}}, {{T}}[[|, {ALWAYS}]]).to($T)"),
    Rule("clamp", FLOATS, f"tl.clamp({{T}}, [[-1.0|0.0|-2.0]], [[1.0|2.0]][[|, {ALWAYS}]]).to($T)"),
    Rule("where", ALL, "tl.where({bool}, {T}, {T})", weight=3),
    Rule("cast", ALL, "{U}.to($T)", weight=5),
    Rule("float8", FLOATS, "tl.cast({T}, tl.float8e5).to($T)", weight=0.3),
    Rule("bitcast", ("i32",), "({f32}.to(tl.int32, bitcast=True) & 0x7FFFFFFF)"),
    Rule("umulhi", ("i32",), "tl.umulhi({T}.to(tl.uint32), {T}.to(tl.uint32)).to($T)"),
    Rule("fma", ("f32",), "tl.fma({T}, {T}, {T})"),
    *_each("floor ceil", ("f32",), "tl.@({T})", weight=0.5),
    Rule("full", NUMBERS, "tl.full($shape, [[1|0|2|7]], $T)"),
    Rule("zeros", ALL, "tl.zeros($shape, $T)", weight=0.5),
    Rule("zeros_like", ALL, "tl.zeros_like({T})", weight=0.1),
    Rule("map_elementwise", NUMBERS, "tl.map_elementwise(smaller, {T}, {T})", BLOCKS, 0.3),
    Rule("assume", ALL, "$r = {T}\ntl.assume(n > [[0|1]])", weight=0.3),
    Rule("debug_barrier", ALL, "$r = {T}\ntl.debug_barrier()", weight=0.2),
    Rule("to_tensor", ("i32",), "({T} + tl.to_tensor([[1|n]]))", weight=0.1),
    Rule("expect_zero", FLOATS, "tl.expect_zero({T}, {0} == 0)", weight=0.1),
    Rule("static_assert", ALL, "$r = {T}\ntl.static_assert($r.dtype == $T)", weight=0.1),
    Rule("static_print", ALL, "$r = {T}\ntl.static_print($size)", weight=0.05),
    Rule("device_assert", NUMBERS, "$r = {T}\ntl.device_assert(n > 0)", weight=0.1),
    Rule("device_print", NUMBERS, "$r = {T}\nif k > 99:\n    tl.device_print('lanes', $r)", (0, 1), 0.05),
    *(
        Rule(
            "inline_asm",
            ("i32",),
            f"tl.inline_asm_elementwise({text}, [{{T}}, {{T}}], $T, True, 1)",
            backend=backend,
        )
        for backend, text in [
            ("cuda", "'xor.b32 $$0, $$1, $$2;', '=r,r,r'"),
            ("hip", "'v_xor_b32 $$0, $$1, $$2', '=v,v,v'"),
        ]
    ),
    Rule(
        "packed-asm",
        ("i32",),
        "tl.inline_asm_elementwise('xor.b32 $$0, $$1, $$2;', '=r,r,r', "
        "[{T}.to(tl.int8), {T}.to(tl.int8)], tl.int8, True, 4).to($T)",
        BLOCKS,
        0.3,
        backend="cuda",
    ),
]

WORD = "{index}.to(tl.uint32)"
RANDOM_RULES = [
    *(
        Rule(call.partition("(")[0], ("i32",), f"(tl.{call} >> 24).to($T)", (0, 1, 2), 0.1)
        for call in (
            "randint(n, {index})",
            "randint4x(n, {index})[[[0|1|2|3]]]",
            "philox(n, {index}, {index}, {0}, {1})[[[0|1|2|3]]]",
            f"philox_impl({WORD}, {', '.join(['{0}.to(tl.uint32)'] * 5)})[[[0|1|2|3]]]",
        )
    ),
    *(
        Rule(call.partition("(")[0], ("f32",), f"tl.{call}", (0, 1, 2), 0.1, last=True)
        for call in (
            *(f"{name}(n, {{index}})" for name in ("rand", "randn")),
            *(f"{name}(n, {{index}})[[[0|1|2|3]]]" for name in ("rand4x", "randn4x")),
            "uint_to_uniform_float({i32})",
            "pair_uniform_to_normal(tl.rand(n, {index}), tl.rand(k, {0}))[[[0|1]]]",
        )
    ),
]

ROUNDING_RULES = [
    *_each("exp exp2 log log2 sin cos sqrt sqrt_rn rsqrt erf sigmoid", ("f32",), "tl.@({T})", last=True),
    *_each("fdiv div_rn", ("f32",), "tl.@({T}, {T})", last=True),
    Rule("divide", ("f32",), "({U}.to($T) / {T})", last=True),
    Rule("float-mod", FLOATS, "({T} % {T})", last=True),
    Rule("softmax", ("f32",), "tl.softmax({T})", (1,), last=True),
    Rule("softmax-axis", ("f32",), "tl.softmax({T}, [[0|1]], keep_dims=True)", (2,), last=True),
]

MOVABLE = (*ALL, "index")
SHAPE_RULES = [
    Rule("trans", ALL, "tl.trans({T:reversed})", (2,), 3),
    Rule("permute", MOVABLE, "tl.permute({T:reversed}, (2, 1, 0))", (3,), 3),
    Rule("reshape", ALL, "tl.reshape({T:reshaped}, $shape)", BLOCKS, 3),
    Rule("ravel", ALL, "tl.ravel({T:reshaped})", (1,)),
    Rule("splat", MOVABLE, "tl.broadcast_to({T:scalar}, $shape)", BLOCKS),
    Rule("broadcast_to", MOVABLE, "tl.broadcast_to({T:rows}[:, None], $shape)", (2,), 2),
    Rule("expand_dims", MOVABLE, "tl.broadcast_to(tl.expand_dims({T:without-first}, 0), $shape)", (2, 3), 2),
    Rule("broadcast", ALL, "tl.broadcast({T:rows}[:, None], {T:columns}[None, :])[[[0|1]]]", (2,)),
    Rule("split", MOVABLE, "tl.split({T:pairs})[[[0|1]]]", (1, 2)),
    Rule("join", MOVABLE, "tl.reshape(tl.join({T:half}, {T:half}), $shape)", (1, 2)),
    Rule("interleave", ALL, "tl.interleave({T:half}, {T:half})", BLOCKS),
    Rule("flip", ALL, "tl.flip({T}, [[0|$rank - 1|-1]])", BLOCKS),
    Rule("gather", NUMBERS, "tl.gather({T}, {index} & ($last - 1), $rank - 1)", BLOCKS),
    Rule("gather", NUMBERS, "tl.gather({T:other-last}, {index} & ($inner - 1), $rank - 1)", BLOCKS, 2),
    Rule("squeeze", MOVABLE, "tl.squeeze(tl.unsqueeze({T}, $rank), $rank)", (1, 2), 0.3),
    Rule("ordered-cat", ALL, "tl.cat({T:half}, {T:half}, dim=$rank - 1)", BLOCKS, 0.5),
    Rule("view", INTEGERS, "tl.max(tl.view({T:any}, [1, $inner])).to($T)", (0,), 0.3),
    Rule("gather-rows", NUMBERS, "tl.gather({T:taller}, {index} & 1, 0)", BLOCKS),
    Rule("cat", INTEGERS, "tl.max(tl.cat({T:any}, {T:any}, can_reorder=True)).to($T)", (0,)),
    Rule(
        "can_reorder",
        INTEGERS,
        "tl.max(tl.reshape({T:any}, [1, $inner], can_reorder=True)).to($T)",
        (0,),
    ),
]


def _reductions(
    name: str, types: tuple[str, ...], call: str, operand: str = "T", weight: float = 1
) -> list[Rule]:
    return [
        Rule(
            name,
            types,
            call.replace("@", f"{{{operand}:{shape}}}, {axis}") + ".to($T)",
            (0, 1, 2),
            weight / 2,
        )
        for shape, axis in (("with-last", "$rank"), ("with-first", "0"))
    ]


LAST_OR_FIRST = "[[$rank - 1|0]]"
REVERSE = "[[|, reverse=True]]"
REDUCTION_RULES = [
    *_reductions("sum", NUMBERS, "tl.sum(@)", weight=6),
    *_reductions("sum", ("i32",), "tl.sum(@)", "U"),
    *_reductions("max", NUMBERS, "tl.max(@)", weight=2),
    *_reductions("min", NUMBERS, "tl.min(@)", weight=2),
    *_reductions("argmax", ("i32",), "tl.argmax(@)", "U"),
    *_reductions("argmin", ("i32",), "tl.argmin(@)", "U"),
    *_reductions("max-with-index", NUMBERS, "tl.[[max|min]](@, return_indices=True)[[[0|1]]]"),
    *_reductions("xor_sum", INTEGERS, "tl.xor_sum(@)"),
    *_reductions("reduce_or", (*INTEGERS, "bool"), "tl.reduce_or(@)"),
    *_reductions("reduce", NUMBERS, "tl.reduce(@, larger)"),
    Rule("reduce-all", NUMBERS, "tl.[[sum|max]]({T:matrix}).to($T)", (0,), 2),
    Rule(
        "keep_dims",
        NUMBERS,
        f"({{T}} - tl.[[max|sum]]({{0}}, {LAST_OR_FIRST}, keep_dims=True)).to($T)",
        BLOCKS,
    ),
    Rule(
        "reduce-tuple",
        ("i32",),
        "tl.reduce(({T:with-last}, {T:with-last}), $rank, sum_and_max)[[[0|1]]]",
        (0, 1),
    ),
    Rule("cumsum", NUMBERS, f"tl.cumsum({{T}}, {LAST_OR_FIRST}{REVERSE}).to($T)", BLOCKS, 2),
    Rule("cumsum", ("i32",), f"tl.cumsum({{U}}, {LAST_OR_FIRST}{REVERSE}).to($T)", BLOCKS),
    Rule(
        "cumprod",
        NUMBERS,
        f"tl.cumprod(tl.where({{bool}}, 1, -1).to($T), {LAST_OR_FIRST}{REVERSE}).to($T)",
        BLOCKS,
    ),
    Rule("scan", NUMBERS, f"tl.associative_scan({{T}}, {LAST_OR_FIRST}, [[larger|later]]{REVERSE})", BLOCKS),
    Rule(
        "scan-tuple",
        ("i32",),
        f"tl.associative_scan(({{T}}, {{bool}}), {LAST_OR_FIRST}, segment{REVERSE})[0]",
        BLOCKS,
    ),
    Rule("sort", NUMBERS, "tl.sort({T}[[|, descending=True]])", (1, 2), 0.4),
    Rule("topk", NUMBERS, "tl.topk({T:wider}, $last)", (1, 2), 0.2),
    Rule("bitonic_merge", NUMBERS, "tl.bitonic_merge(tl.sort({T}, descending=True))", (1,), 0.1),
    Rule(
        "histogram", ("i32",), "tl.histogram({index:any} & ($size - 1), $size[[|, $inner_lanes < n]])", (1,)
    ),
    Rule("histogram", ("i32",), "tl.histogram({I:any} & ($size - 1) & 63, $size)", (1,)),
    Rule("dot", ("f32",), "tl.dot({F:left}, {F:right}[[|, input_precision='ieee']]).to($T)", (2, 3), 6),
    Rule("dot", ("f32",), "tl.dot({F:left}, {F:right}, {T})", (2,), 6),
    Rule("dot", ("F",), "tl.dot({F:left}, {F:right}).to($T)", (2,), 3),
    Rule("integer-dot", ("i32",), "tl.dot({I:left}.to(tl.int8), {I:right}.to(tl.int8))", (2,), 2),
    Rule(
        "dot_scaled",
        ("f32",),
        "tl.dot_scaled({T:left}.to(tl.float8e5), tl.full([$first, $scales], [[127|128|126]], tl.uint8), "
        "'e5m2', {T:right}.to(tl.bfloat16), None, 'bf16')",
        (2,),
    ),
]

# Triton does not say where a NaN goes in an order, but each of these holds wherever it goes.
LAWS = {
    "sort_keeps_nans": (
        "b = tl.sort(a)\n    return tl.sum((a != a).to(tl.int32) - (b != b).to(tl.int32)) == 0"
    ),
    "argmax_ignores_place": (
        "b = tl.flip(a, 0)\n"
        "    here, there = (a != a) & (i == tl.argmax(a, 0)), (b != b) & (i == tl.argmax(b, 0))\n"
        "    return tl.sum(here.to(tl.int32) - there.to(tl.int32)) == 0"
    ),
    "max_matches_index": (
        "b, place = tl.max(a, 0, return_indices=True)\n"
        "    return tl.sum(((i == place) & ((a == b) | (a != a) & (b != b))).to(tl.int32)) == 1"
    ),
}
LAW_RULES = [
    Rule(name, ("bool",), f"{name}({{f32:any}}, $inner_lanes)", (0,), 0.3, last=True) for name in LAWS
]

TRIPS = "[[k|0, k|2|1, k|0, k, 2|k, 0, -1|k - 1|k, 4|0, n % 4]]"
LOOP_OPTIONS = "[[|, num_stages=3|, num_stages=2|, loop_unroll_factor=2|, flatten=True|, disable_licm=True]]"
CONTROL_RULES = [
    Rule(
        "loop",
        MOVABLE,
        f"$r = {{start}}\nfor $i in tl.range({TRIPS}{LOOP_OPTIONS}):\n    $r = {{body}}",
        weight=9,
    ),
    Rule(
        "nested-loop",
        NUMBERS,
        "$r = {start}\n"
        f"for outer_$i in tl.range({TRIPS}[[|, flatten=True|, flatten=True|, num_stages=3]]):\n"
        f"    for $i in range({TRIPS}):\n        $r = {{body}}",
        weight=3,
    ),
    Rule("static_range", ALL, "$r = {T}\nfor $i in tl.static_range([[2|0|1, 3]]):\n    $r = {body}"),
    Rule(
        "condition",
        ALL,
        "$r = {T}\n$i = k * 0\nwhile tl.condition($i < k, disable_licm=True):\n    $r = {body}\n    $i += 1",
        weight=0.3,
    ),
    Rule("while", ALL, "$r = {start}\n$i = k * 0\nwhile $i < k:\n    $r = {body}\n    $i += [[1|2]]"),
    Rule(
        "tuple-loop",
        ALL,
        f"$r, other_$r = {{T}}, {{T}}\nfor $i in tl.range({TRIPS}{LOOP_OPTIONS}):\n"
        "    $r, other_$r = other_$r, {body}",
    ),
    Rule(
        "carried-tuple",
        ALL,
        f"pair_$r = ({{T}}, {{T}})\nfor $i in range({TRIPS}):\n    $r = pair_$r[0]\n"
        "    pair_$r = (pair_$r[1], {body})\n$r = pair_$r[[[0|1]]]",
    ),
    Rule(
        "pointer-loop",
        STORED,
        f"$r = {{start}}\nat_$r = {ANY_LANE}\nfor $i in tl.range({TRIPS}{LOOP_OPTIONS}):\n"
        "    $r += tl.load(at_$r[[|, $lanes + $i * $size < n, 0]])\n    at_$r += [[$size|1|-16]]",
        weight=2,
    ),
    Rule("if", MOVABLE, "if {bool:scalar}:\n    $r = {T}\nelse:\n    $r = {T}", weight=2),
    Rule("if-alone", MOVABLE, "$r = {T}\nif [[k > 1|k == 0|n > k]]:\n    $r = {T}"),
    Rule("conditional", ALL, "({T} if k [[>|==]] 1 and n [[>|!=]] 4 else {T})", weight=0.5),
    Rule("tuple", ALL, "$r, other_$r = {T}, {T}\n$r, other_$r = other_$r, $r", weight=0.5),
    Rule("call", ALL, "swapped(({T}, {U}))[1]", weight=0.5),
    Rule("early-return", ALL, "either({bool:scalar}, {T}, {T})", weight=0.5),
]
# A loop's body starts with one of these, so that it uses what the loop carries.
BODY_RULES = [
    Rule("add", (*NUMBERS, "index"), "({carried} + {T})", weight=8),
    Rule("sum", NUMBERS, "({carried} + tl.sum({T:with-last}, $rank).to($T))", (0, 1), 12),
    Rule("max", NUMBERS, "tl.maximum({carried}, tl.max({T:with-last}, $rank)).to($T)", (0, 1), 2),
    Rule("dot", ("f32",), "tl.dot({F:left}, {F:right}, {carried})", (2,), 16),
    Rule("where", MOVABLE, "tl.where({bool}, {carried}, {T})", weight=2),
    Rule("xor", (*INTEGERS, "bool"), "({carried} ^ {T})"),
    Rule("store", STORED, "$r = {body}\ntl.store($slot + $lanes, $r)", weight=3),
    Rule("store-before", ALL, "tl.store($float_slot + $lanes, {carried}.to($F))\n$r = {body}", weight=6),
    Rule("store-beside", ALL, "$r = {body}\ntl.store($float_slot + $lanes, $r.to($F))", weight=2),
    Rule("if-alone", MOVABLE, "$r = {carried}\nif $i [[> 0|% 2 == 0|== k - 1]]:\n    $r = {body}", weight=2),
    Rule("loop", MOVABLE, f"$r = {{carried}}\nfor $i in range({TRIPS}):\n    $r = {{body}}", weight=2),
]

HELPERS = {
    **{name: f"def {name}(a, i):\n    {body}" for name, body in LAWS.items()},
    "larger": f"def larger(a, b):\n    return tl.maximum(a, b, {ALWAYS}).to(a.dtype)",
    "smaller": "def smaller(a, b):\n    return tl.where(a < b, a, b)",
    "later": "def later(a, b):\n    return tl.where(b > 1, b, a)",
    "sum_and_max": "def sum_and_max(a, b, c, d):\n    return a + c, tl.maximum(b, d)",
    "segment": "def segment(a, a_new, b, b_new):\n    return tl.where(b_new, b, a + b), a_new | b_new",
    "swapped": "def swapped(pair):\n    return pair[1], pair[0]",
    "either": "def either(first, a, b):\n    if first:\n        return a\n    return b",
}
RULES = (
    INDEX_RULES
    + MEMORY_RULES
    + ELEMENT_RULES
    + ROUNDING_RULES
    + RANDOM_RULES
    + SHAPE_RULES
    + REDUCTION_RULES
    + LAW_RULES
    + CONTROL_RULES
)
