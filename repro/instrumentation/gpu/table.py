"""Lays out the table of 64-bit words that holds a guarded variant's inputs and its observations."""

from enum import IntEnum

NOTHING = 2**63 - 1
"""The initial value of a word that is updated with an atomic minimum."""


class Header(IntEnum):
    """The table's first words. One `Entry` for each access follows, and then lists of ranges."""

    FIRST_POINTER = 0
    MUTE = 1
    """Not zero while assertions are off."""
    SPARE = 2
    """Where a stray compare-and-swap goes."""
    ROUNDS = 3
    """Counts the rounds of those `while` loops that a suspect lane could keep going."""
    MOST_ROUNDS = 4
    COMPARING = 5
    """Not zero while accesses are compared with the tags of the run before, and leave none themselves."""
    PROGRAM_X, PROGRAM_Y, PROGRAM_Z = 6, 7, 8
    """Added to each program id, so that any one program can be launched alone."""
    GRID_X, GRID_Y, GRID_Z = 9, 10, 11


class Entry(IntEnum):
    STRAY = 0
    """The lowest address that was out of bounds."""
    START = 1
    """The first address allowed. For an access with several ranges, where their list starts."""
    SPAN = 2
    """How many addresses are allowed. For an access with several ranges, where their list ends."""
    SHIFT = 3
    """From the storage to its stand-in, in lanes. A list holds these three words for each range."""
    POISON = 4
    """For lanes that the mask leaves undefined."""
    NOISE = 5
    """Multiplies the lane's address, to give each lane its own poison."""
    SHADOW = 6
    """The address of one word for each cell of the storage: a mark, a tag or zero. Zero if there is none."""
    MARK = 7
    """The mark whose cells are poisoned."""
    MARK_POISON = 8
    OUTSIDE, UNWRITTEN, CONFLICT = 9, 10, 11
    """The least note of each sort. They are in this order so that a mark plus CONFLICT is its word."""


def word(access: int, field: int) -> int:
    return len(Header) + access * len(Entry) + field


# A tag says who wrote a cell. From its high bits: a plain store and no atomic, the program, the access's
# number from 1, and a hash of the value. The greatest tag stays.
PLAIN, TAG_PROGRAM, TAG_ACCESS = 1 << 62, 30, 20
MOST_ACCESSES = 2 ** (TAG_PROGRAM - TAG_ACCESS) - 1
# A note says who met a mark or another program's tag: that the values were equal, the cell, and the program.
EQUAL, NOTE_CELL = 1 << 62, 31
MOST_PROGRAMS = 2**31 - 1


def read_tag(tag: int) -> tuple[int, int]:
    """The access and the program."""
    return (tag >> TAG_ACCESS & MOST_ACCESSES) - 1, tag >> TAG_PROGRAM & MOST_PROGRAMS


def read_note(note: int) -> tuple[int, int]:
    """The cell and the program."""
    return (note & ~EQUAL) >> NOTE_CELL, note & MOST_PROGRAMS
