"""What mail programs do to a comment that is sent as a reply to GitHub's notification."""

import re
from collections.abc import Collection, Sequence

# GitHub masks the addresses in a comment that came by e-mail.
ADDRESS = r"(?:notifications@github\.com|\*\*\*@\*\*\*\.\*\*\*)"
# The ways to introduce the earlier message. Each may be wrapped over two lines.
INTRODUCTION = re.compile(
    r"-{2,} ?(?:Original|Forwarded) Message ?-{2,}"
    r"|\**From:.*\n\**(?:Sent|Date|To|Subject):"
    r"|(?:-+ )?On .*\n?.*\bwrote ?(?::|-+) *$"
    rf"|\**\w+ ?[:\uff1a].*{ADDRESS}"
    rf"|.*{ADDRESS}.*\n?.*[:\uff1a] *$",
    re.IGNORECASE | re.MULTILINE,
)
LONGEST_INTRODUCTION = 300
# Mail programs wrap at 72 to 78 columns, and a few earlier.
NARROWEST_WRAP = 64


def start_of_earlier_message(lines: Sequence[str], prose: Collection[int]) -> int:
    """The line from which an earlier message follows with no `>`, else the number of lines."""
    for at in sorted(prose):
        pair = "\n".join(line.strip()[:LONGEST_INTRODUCTION] for line in lines[at : at + 2])
        if not pair.startswith("/") and (found := INTRODUCTION.match(pair)):
            after = range(at + 1 + found[0].count("\n"), len(lines))
            following = next((lines[each] for each in after if lines[each].strip()), "")
            # With `>` the quotation has an end, and the reply may stand under it.
            if not following.lstrip().startswith(">"):
                return at
    return len(lines)


def continues(command: Sequence[str], line: str) -> bool:
    """Says whether the line continues the lines of a wrapped command, and is not a new sentence."""
    first = line.partition(" ")[0]
    if re.match(r"--[a-z]", first):
        return True
    if len(f"{command[-1]} {first}") <= NARROWEST_WRAP or not re.fullmatch(
        r"[a-z0-9*`'\"][^:]*|HEAD\S*", first
    ):
        return False
    takes_any_word = command[-1].split()[-1].startswith("--") or command[0].lower().split()[1:2] == ["run"]
    return takes_any_word or bool(re.search(r"[/*=0-9]|\.py", first)) or " --" in line
