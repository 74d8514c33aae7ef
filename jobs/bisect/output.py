"""Compares what runs print, where both ends pass.

Output is read as lines, each with a shape (its words and punctuation) and numbers. A difference between the
ends counts only if every run of one end has it one way, and every run of the other end the other way.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from oddlane.repro.targets.ir import normalise

RUNS_TO_LEARN_NOISE = 9
"""At each end. A coin that the script tosses and prints looks like a difference once in 131,072 times."""
ROUNDING = 1e-5
SHOWN_LINES, SHOWN_CHARACTERS = 12, 200

DIGITS = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
TOKEN = re.compile(rf"(?P<number>(?a:{DIGITS}|[-+]?(?:nan|inf)))(?!\w)|\w+|\S", re.IGNORECASE)
VERSIONS = (r"v?\d+\.\d+\.\d[\w.+-]*", r"v\d+\.\d+", r"\w*version_*\W{1,4}\d[\w.+-]*")
TIMES = (
    r"\d{4}-\d\d-\d\d(?:T\S+)?|\d+:\d\d:\d\d(?:[.,]\d+)?",
    rf"{DIGITS} ?(?:[nuµμm]?s|m?secs?|\w*seconds?|minutes?|\w+/s|[gt]flops?)\b",
    rf"\w*(?:time|elapsed|took|latency|duration|speedup|throughput)\w*(?: ?\(\w+\))?\W{{1,4}}{DIGITS}x?",
)
# Eight hexadecimal digits or sixteen are the bits of a value. A pointer has twelve, or fifteen in decimal.
ADDRESSES = (r"(?:at 0x[\da-f]+|0x[\da-f]{9,14}|\d{14,15})\b", r"\w*(?:ptr|addr|address|pid)\W{1,3}\d{5,}")
PATHS_AND_HASHES = (r"/[\w.+@-]+(?:/[\w.+@-]+)+(?::\d+)?", r"(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,}\b")
INCIDENTAL = re.compile(
    rf"(?<![\w.])(?:{'|'.join((*VERSIONS, *TIMES, *ADDRESSES, *PATHS_AND_HASHES))})", re.IGNORECASE
)
COLOUR = re.compile(r"\x1b\[[\d;]*m")
LONG_WORD = re.compile(r"\w{48,}")
"""Such as a cache key."""
LEFT_OUT, NUMBER = "…", "0"

Key = tuple[tuple[str, ...], int]
"""A line's shape, and how many earlier lines have that shape."""


@dataclass(frozen=True)
class _Line:
    text: str
    tokens: tuple[str, ...]
    """With NUMBER for each number."""
    numbers: tuple[str, ...]


Output = dict[Key, _Line]


@dataclass(frozen=True, eq=False)
class _Difference:
    key: Key
    place: int | None
    """Which of the line's numbers differs. None if only one end prints the line."""
    old: _Line | None
    new: _Line | None

    def is_as(self, wanted: _Line | None, output: Output) -> bool:
        line = output.get(self.key)
        if self.place is None or line is None or wanted is None:
            return (line is None) == (wanted is None)
        return within_rounding(line.numbers[self.place], wanted.numbers[self.place])


@dataclass(frozen=True, eq=False)
class OutputChange:
    words: frozenset[str]
    """Those that one end always prints. Any other, such as a random name, is left out."""
    familiar: frozenset[Key]
    differences: tuple[_Difference, ...]

    @classmethod
    def between(cls, older: Sequence[str], newer: Sequence[str], names: Sequence[str] = ()) -> Self | None:
        """None if the ends print alike. `names` are their revisions, which a script may print."""
        words = frozenset().union(*(frozenset.intersection(*map(_words, end)) for end in (older, newer)))
        old, new = ([_read(text, words) for text in dict.fromkeys(end)] for end in (older, newer))
        differences = tuple(_differences(old, new, tuple(names)))
        return cls(words, frozenset().union(*old, *new), differences) if differences else None

    def changes_in(self, printed: str) -> str | None:
        """The newer end's changes that this has, as a diff: empty for none, and None if like neither end."""
        output = _read(printed, self.words)
        as_old = {each for each in self.differences if each.is_as(each.old, output)}
        as_new = {each for each in self.differences if each.is_as(each.new, output)}
        old, new = (
            [each for each in self.differences if each in only] for only in (as_old - as_new, as_new - as_old)
        )
        # A line may be missing only because the script caught an error, and printed that instead.
        is_familiar = output.keys() <= self.familiar
        if len(old) == len(self.differences) and (is_familiar or any(each.old for each in old)):
            return ""
        if any(each.new for each in new) or (is_familiar and len(new) == len(self.differences)):
            return _diff(new)
        return None


def within_rounding(one: str, other: str) -> bool:
    if _is_integer(one) and _is_integer(other):
        return one.lstrip("+") == other.lstrip("+")
    # torch prints four decimals, so the least change may move the last of them.
    unit = max(_last_place(one), _last_place(other))
    return _is_close(one, other, max(ROUNDING, 1.01 * unit))


def _differences(
    old: Sequence[Output], new: Sequence[Output], names: tuple[str, ...]
) -> Iterator[_Difference]:
    for key in {**old[0], **new[0]}:
        if any(len({key in output for output in end}) > 1 for end in (old, new)):
            continue
        before, after = old[0].get(key), new[0].get(key)
        if before is None or after is None:
            yield _Difference(key, None, before, after)
            continue
        for place, pair in enumerate(zip(before.numbers, after.numbers, strict=True)):
            if pair[0] == pair[1] or pair == names or within_rounding(*pair):
                continue
            if all(_is_steady([output[key].numbers[place] for output in end]) for end in (old, new)):
                yield _Difference(key, place, before, after)


def _is_steady(numbers: Sequence[str]) -> bool:
    """Stricter than `within_rounding`, or a short time would pass for a value."""
    return all(
        each == numbers[0] or (not _is_integer(each) and _is_close(each, numbers[0], 0)) for each in numbers
    )


def _is_close(one: str, other: str, margin: float) -> bool:
    a, b = float(one), float(other)
    return (math.isnan(a) and math.isnan(b)) or math.isclose(a, b, rel_tol=ROUNDING, abs_tol=margin)


def _is_integer(number: str) -> bool:
    return number.lstrip("+-").isdecimal()


def _last_place(number: str) -> float:
    """Zero with fewer than four decimals: `0.1` and `0.2` were not rounded to fit."""
    parts = re.search(r"\.(\d{4,})(e.*)?", number, re.IGNORECASE)
    return float(f"0.{'1'.zfill(len(parts[1]))}{parts[2] or ''}") if parts else 0


@lru_cache(maxsize=256)
def _lines(printed: str) -> tuple[_Line, ...]:
    lines = []
    for text in normalise(LONG_WORD.sub(LEFT_OUT, COLOUR.sub("", printed))).splitlines():
        found = list(TOKEN.finditer(INCIDENTAL.sub(LEFT_OUT, text)))
        tokens = tuple(NUMBER if each["number"] else each[0] for each in found)
        lines.append(_Line(text.strip(), tokens, tuple(each[0] for each in found if each["number"])))
    return tuple(lines)


def _words(printed: str) -> frozenset[str]:
    return frozenset(token for line in _lines(printed) for token in line.tokens)


def _read(printed: str, words: frozenset[str]) -> Output:
    output: Output = {}
    seen: Counter[tuple[str, ...]] = Counter()
    for line in _lines(printed):
        shape = tuple(each if each in words or each == NUMBER else LEFT_OUT for each in line.tokens)
        output[shape, seen[shape]] = line
        seen[shape] += 1
    return output


def _diff(differences: Sequence[_Difference]) -> str:
    by_line = {each.key: each for each in differences}.values()
    sides = {"-": [each.old for each in by_line if each.old], "+": [each.new for each in by_line if each.new]}
    lines = []
    for sign, side in sides.items():
        lines += [f"{sign} {line.text[:SHOWN_CHARACTERS]}" for line in side[:SHOWN_LINES]]
        lines += [f"{sign} and {len(side) - SHOWN_LINES} more lines"] * (len(side) > SHOWN_LINES)
    return "\n".join(lines)
