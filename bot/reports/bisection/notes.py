"""Why a search stopped where it did, in words."""

from bot.reports.bisection.pages import Page
from bot.reports.text import shorten
from jobs.bisection.result import Note, NoteKind

QUOTED_CHARACTERS = 400
SENTENCES: dict[NoteKind, str] = {
    "untestable": "Some revisions can't be tested. {}",
    "another-failure": "Some revisions fail in another way, which counts as neither right nor wrong. {}",
    "budget": "The budget of builds, runs or time is spent.",
    "import": "The subject fails on an import or can't start, at both ends, so neither says anything. If it "
    "lacks a package, name an environment that has it: --python, or `python` in the project's settings.",
    "different-failures": "Both ends fail, each in its own way. Pick an end where the subject passes.",
    "machine": "{} The same command goes on from here once that is mended.",
    "no-history": "Naming a commit needs the git history. {}",
    "shallow": "The clone is shallow, so the culprit may be a commit that it lacks and that is not listed. "
    "Run git fetch --unshallow.",
    "no-nightlies": "No nightlies that show the change are on the index.",
    "index-down": "{} The search went on with the wheels that were known before, if any.",
    "uncovered": "The wheel beneath lacks the native changes of {}. The culprit changes only Python, and "
    "uses no name that they add.",
    "overlays-differ": "Laying each commit's Python over a wheel did not reproduce the change.",
    "doubted": "Laid over a wheel, {} shows a change too, but with other values or only on that wheel. "
    "That may be no more than a mismatch with the wheel's native code.",
    "only-overlaid": "This is a lead, not a finding: only an overlay shows it, on a wheel whose native "
    "sources differ. Builds of the two sides would settle it.",
    "no-patch": "No single commit's Python diff accounts for it, so its cause may be native.",
    "builds-differ": "Builds of the commits at the two ends do not show the change.",
    "no-builds": "These commits could not be built and run here. {}",
    "merged-branch": "The change came in with a merge, but the merged branch can't be tested by itself.",
    "older-branch": "The older end owes its answer to a commit on its own branch, which the newer end lacks. "
    "The change itself was made before the two parted.",
    "both-branches": "The older end owes its answer to a commit on its own branch. The newer line may have "
    "been mended too and broken anew, but could not be searched throughout.",
    "reverted": "The first of these made the change, but was reverted, and the revert could not be tested. "
    "So a later one may have made it again.",
    "outlived-revert": "The failure began with {}, but is still there after its revert. Every commit in "
    "between fails too, so this is named by elimination and was not run by itself.",
    "pin": "The commit moves the pin of {}.",
    "crossed-project": "The upgrade also takes {}. Crossing the two shows that this is not the cause.",
    "crossed-pin": "The upgrade also takes {}. Crossing the two shows that this is the cause.",
    "crossed-neither": "The upgrade also takes {}. Crossed, neither upgrade shows the change by itself.",
    "unseen": "A change that was undone within {} revisions could have been missed.",
}


def _brief(note: Note) -> str:
    """What a revision in the way printed may be a whole compiler command."""
    quoted = note.kind in ("untestable", "another-failure")
    return shorten(" ".join(note.detail.split()), QUOTED_CHARACTERS) if quoted else note.detail


def sentence(page: Page, note: Note) -> str:
    if note == Note(kind="unseen", detail="0"):
        return "Every revision between the ends was tested."
    return SENTENCES[note.kind].format(page.prose(_brief(note))).strip()
