"""Triton's random numbers in numpy: Philox 4x32 with ten rounds, and the floats that are made from it."""

from typing import Any

import numpy as np

from .blocks import Block

WORD = np.uint64(0xFFFFFFFF)
HALF = np.uint64(32)
MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
KEY_STEPS = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)
ROUNDS = 10


def philox_impl(*blocks: Block) -> tuple[Block, ...]:
    c0, c1, c2, c3, k0, k1 = np.broadcast_arrays(*(each.data.astype(np.uint64) & WORD for each in blocks))
    for _ in range(ROUNDS):
        first, second = MULTIPLIERS[0] * c0, MULTIPLIERS[1] * c2
        c0, c1, c2, c3 = (second >> HALF) ^ c1 ^ k0, second & WORD, (first >> HALF) ^ c3 ^ k1, first & WORD
        k0, k1 = (k0 + KEY_STEPS[0]) & WORD, (k1 + KEY_STEPS[1]) & WORD
    return tuple(Block(each.astype(np.int64), "uint32") for each in (c0, c1, c2, c3))


def philox(seed: Block, *counters: Block) -> tuple[Block, ...]:
    return philox_impl(*counters, seed, Block(seed.data >> 32, "uint32"))


def randint4x(seed: Block, offset: Block) -> tuple[Block, ...]:
    return philox(seed, offset, *[Block(0, "uint32")] * 3)


def uint_to_uniform_float(bits: Block) -> Block:
    signed = bits.data.astype(np.int32)
    return Block(np.where(signed < 0, ~signed, signed) / 2.0**31, "float32")


def pair_uniform_to_normal(first: Block, second: Block) -> tuple[Block, ...]:
    radius, angle = np.sqrt(-2 * np.log(np.maximum(first.data, 1e-7))), 2 * np.pi * second.data
    # Near 1 the logarithm of a float32 has few good digits.
    return tuple(Block(radius * turn(angle), "float32", first.data < 0.99) for turn in (np.cos, np.sin))


def rand4x(seed: Block, offset: Block) -> tuple[Block, ...]:
    return tuple(map(uint_to_uniform_float, randint4x(seed, offset)))


def randn4x(seed: Block, offset: Block) -> tuple[Block, ...]:
    uniform = rand4x(seed, offset)
    return (*pair_uniform_to_normal(*uniform[:2]), *pair_uniform_to_normal(*uniform[2:]))


FUNCTIONS: dict[str, Any] = {
    **{each.__name__: each for each in (philox_impl, philox, uint_to_uniform_float, pair_uniform_to_normal)},
    **{each.__name__: each for each in (randint4x, rand4x, randn4x)},
    "randint": lambda seed, offset: randint4x(seed, offset)[0],
    "rand": lambda seed, offset: rand4x(seed, offset)[0],
    "randn": lambda seed, offset: randn4x(seed, offset)[0],
}
