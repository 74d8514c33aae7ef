"""Why a search stopped where it did, and which checks confirmed its culprit, in words."""

from oddlane.bot.reports.bisection.naming import short
from oddlane.bot.reports.bisection.pages import Page
from oddlane.bot.reports.text import shorten
from oddlane.jobs.bisect.result import Check, CheckKind, Note, NoteKind

QUOTED_CHARACTERS = 400
BUDGETS = {"builds": "builds (--max-builds)", "runs": "runs (--max-runs)", "time": "time (--max-minutes)"}
RARE = "A failure that shows only now and then could have been missed anywhere."
SENTENCES: dict[NoteKind, str] = {
    "untestable": "Some revisions can't be tested. {}",
    "another-failure": "Some revisions fail in another way, which counts as neither right nor wrong. {}",
    "budget": "The budget of {} is spent.",
    "import": "The test fails on an import or can't start, at both ends, so neither says anything. If it "
    "lacks a package, name an environment that has it: --python, or `python` in the project's settings.",
    "different-failures": "Both ends fail, each in its own way. Pick an end where the test passes.",
    "machine": "{} The same command goes on from here once that is fixed.",
    "good-fails": "--good failed and --bad passed. Exit status 0 counts as right, and any other as wrong.",
    "swapped": "--good is the newer of the two ends. The search went from the older to the newer.",
    "no-history": "Naming a commit needs the git history. {}",
    "shallow": "The clone is shallow, so the culprit may be a commit that it lacks and that is not listed. "
    "Run git fetch --unshallow.",
    "no-nightlies": "No nightlies that show the change are on the index.",
    "index-down": "{} The search went on with the wheels that were known before, if any.",
    "overlays-differ": "Running each commit's Python on a wheel did not reproduce the change.",
    "doubted": "{} shows the change on one wheel but not on the other, so its Python may just not suit that "
    "wheel's native code.",
    "only-overlaid": "The lead was only run on a wheel whose native sources differ from its own. Builds "
    "of it and its parent would settle it.",
    "no-patch": "No commit's Python diff was found to cause it alone, so the cause may be native.",
    "builds-differ": "Builds of these commits do not show the change.",
    "no-builds": "These commits could not be built and run here. {}",
    "merged-branch": "The change came in with a merge, but the merged branch can't be tested by itself.",
    "older-branch": "The ends differ only because of a commit on the older end's own branch. No commit "
    "before the branches part was found to behave like that end. {}",
    "backport": "The older end has native commits of its own, which are candidates too: {}. If one of them "
    "is a fix that the newer end lacks, the fault itself is older than both ends.",
    "refuted": "The change first shows at {}, but that alone is not why the bad end differs.",
    "no-undo": "The suspect could not be undone on the bad end, so it may have been fixed since and a later "
    "commit may be the cause.",
    "later-edits": "Later commits edit the suspect's code, and either change the failure or could not be "
    "tested: {}.",
    "many-edits": "{} later commits edit the suspect's code, which is too many to test.",
    "pin": "The commit moves the pin of {}.",
    "crossed-project": "The upgrade also takes {}. Trying each alone shows that this is not the cause.",
    "crossed-pin": "The upgrade also takes {}. Trying each alone shows that this is the cause.",
    "crossed-neither": "The upgrade also takes {}. Tried alone, neither upgrade is shown to be the cause.",
    "long-output": "It prints too much to compare, so only its exit status was. Make it print less.",
    "noise": "The figure seemed to change, but runs of the two sides in turns did not confirm it. The "
    "machine may have drifted, or the step is lost in the noise. Try a quieter machine or a longer test.",
    "same-figure": "Its figures at the older and the newer end are {}.",
    "another-step": "The figure takes another step between {}, which was not narrowed.",
    "unseen": f"A change that was undone within {{}} revisions could have been missed. {RARE}",
}
CHECKS: dict[CheckKind, str] = {
    "flip": "The result flips between its parent and it, on {}.",
    "other-context": "It flips on {} too.",
    "release-agrees": "The real {} wheel fails with the same values.",
    "one-wheel": "It changes only Python, and uses no name that native code has gained since {}. The native "
    "changes since that wheel were not tested.",
    "undo": "Undone on the bad end, {}, the change goes away.",
    "earlier-undone": "An earlier suspect was undone on both sides, so that it can't hide this one: {}.",
    "undo-earlier": "Later edits prevent undoing it on the bad end. Undone without them, on {}, the change "
    "goes away.",
    "later-wheels": "It was not undone, since that takes a build. Its lines are unchanged up to {}, and the "
    "wheel of every commit on the way behaves as its own does.",
    "later-edits": "The later edits of its code change nothing: {}.",
    "other-faults": "The bad end has more than one such change. These were undone in that check too: {}.",
}


def sentence(page: Page, note: Note) -> str:
    if note == Note(kind="unseen", detail="0"):
        return f"Every revision between the ends was tested. {RARE}"
    if note.kind == "budget":
        return SENTENCES["budget"].format(BUDGETS.get(note.detail, "builds, runs or time"))
    # What a revision in the way printed may be a whole compiler command.
    quoted = note.kind in ("untestable", "another-failure")
    detail = shorten(" ".join(note.detail.split()), QUOTED_CHARACTERS) if quoted else note.detail
    return SENTENCES[note.kind].format(page.prose(detail)).strip()


def check_sentence(page: Page, check: Check) -> str:
    if check.kind == "flip" and not check.on:
        return "The result flips between its parent and it."
    return CHECKS[check.kind].format(", ".join(page.code(short(each)) for each in check.on))
