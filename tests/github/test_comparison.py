"""What counts as a pull request's difference. Each string is one side's outcomes, run after run."""

import pytest

from oddlane.bot import requests
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.suite import Suite
from oddlane.bot.settings.model import Settings, SettingsFile, Variables
from oddlane.bot.state.monitors import SearchOutcome
from oddlane.bot.wording import outcomes
from oddlane.jobs.bisect.request import End, Request
from oddlane.jobs.bisect.result import Note, Result, Sample
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.model import Build, CaseTest, Run, Variant
from oddlane.jobs.projects import Project
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.specs import CatalogueJob, CatalogueResult, CatalogueRun
from oddlane.jobs.store.database import Database

OUTCOMES = {"p": "pass", "f": "fail", "u": "unsupported", "e": "error"}
TOY = Project(name="toy")
RECIPES = tuple(Variant(sources=(Build(project=TOY, commit=letter * 40),)) for letter in "ab")


def result_of(letter, kind="promise", case="nan/x"):
    return CaseResult(case=case, target="cuda", kind=kind, outcome=OUTCOMES[letter])


@pytest.mark.parametrize(
    ("base", "head", "kind", "verdict", "is_news"),
    [
        ("ppp", "fff", "promise", "fail", True),
        ("ppp", "fpf", "promise", "pass", False),
        ("ppf", "fff", "promise", "pass", False),
        ("f", "f", "promise", "pass", False),
        ("fff", "ppp", "promise", "pass", True),
        ("ppp", "fff", "habit", "pass", True),
        ("ppp", "uuu", "promise", "unable", True),
        ("p", "e", "promise", "unable", False),
        ("ppp", "fee", "promise", "unable", False),
    ],
)
def test_only_a_steady_broken_promise_fails_and_no_answer_is_no_pass(base, head, kind, verdict, is_news):
    runs = [
        CatalogueRun(
            variant=side,
            repeat=repeat,
            hardware="H100",
            report=Report(
                environment={}, results=(result_of(letter, kind), result_of("p", case="nan/steady"))
            ),
        )
        for side, letters in enumerate((base, head))
        for repeat, letter in enumerate(letters)
    ]
    job = Job(
        id=1, key="", spec=CatalogueJob(variants=RECIPES), state="done", result=CatalogueResult(runs=runs)
    )
    outcome = outcomes.of(job, page=None)
    assert (outcome.verdict, outcome.is_news) == (verdict, is_news)
    assert ("On `H100`:" in outcome.text) == is_news


@pytest.mark.parametrize(
    ("verdict", "ends", "note", "stands"),
    [
        ("found", "pf", None, True),
        ("flaky", "ff", None, False),
        ("no-change", "pp", None, False),
        ("no-change", "ff", None, True),
        ("unable", "", "machine", False),
        ("unable", "uf", "untestable", True),
    ],
)
def test_a_flake_or_a_sick_machine_does_not_move_the_baseline(verdict, ends, note, stands):
    counts = {"revision": "", "variant": RECIPES[0], "runs": 1, "passes": 0, "failures": 0}
    samples = [Sample(**counts, example=Run(outcome=OUTCOMES[letter])) for letter in ends]
    end = End(level="commit", revision="")
    search_moved = SearchOutcome(
        job_id=1,
        hardware="",
        differences=[Difference(direction="regressed", before=result_of("p"), after=result_of("f"))],
        request=Request(project=TOY, test=CaseTest(case="nan/x"), good=end, bad=end),
        result=Result(verdict=verdict, ends=samples, notes=[Note(kind=note)] if note else []),
    )
    assert search_moved.stands is stands


def test_scripts_that_were_seen_on_a_target_are_searched_and_run_again_on_it(tmp_path):
    (tmp_path / "a.py").write_text("")
    tables = SettingsFile(projects={"toy": {"scripts": [tmp_path / "a.py"]}})
    suite = Suite(Bot(Settings(Variables(home=tmp_path), tables), Database(f"sqlite:///{tmp_path}/db")), TOY)
    end = End(level="commit", revision="")
    request = requests.bisection(
        suite.bot.settings, TOY, suite.test("a.py"), target="cuda", good=end, bad=end
    )
    assert request.project.kernels
    again = suite.rerun([result_of("f", case="a.py")], *RECIPES)
    assert (again.variants, again.select, again.targets) == (RECIPES, None, ("cuda",))
