"""What counts as a pull request's difference. Each string is one side's outcomes, run after run."""

import pytest

from bot.flows.bot import Bot
from bot.flows.suite import Suite
from bot.flows.values import Searched
from bot.reports.comments import outcomes
from bot.settings.model import Settings, SettingsFile, Variables
from jobs.bisect.request import End, Request
from jobs.bisect.result import Note, Result, Sample
from jobs.catalogue.compare import Difference
from jobs.catalogue.report import CaseResult, Report
from jobs.environments.recipe import Build, Recipe
from jobs.execution.observation import Observation
from jobs.execution.subjects import CaseSubject
from jobs.projects import Project
from jobs.queue.jobs import Job
from jobs.queue.work import CatalogueResult, CatalogueRun, CatalogueWork

OUTCOMES = {"p": "pass", "f": "fail", "u": "unsupported", "e": "error"}
TOY = Project(name="toy")
RECIPES = tuple(Recipe(sources=(Build(project=TOY, commit=letter * 40),)) for letter in "ab")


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
            recipe=side,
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
        id=1, key="", work=CatalogueWork(recipes=RECIPES), state="done", result=CatalogueResult(runs=runs)
    )
    outcome = outcomes.of(job, page=None)
    assert (outcome.verdict, outcome.is_news) == (verdict, is_news)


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
    counts = {"revision": "", "recipe": RECIPES[0], "runs": 1, "passes": 0, "failures": 0}
    samples = [Sample(**counts, example=Observation(outcome=OUTCOMES[letter])) for letter in ends]
    end = End(level="commit", revision="")
    searched = Searched(
        job_id=1,
        hardware="",
        differences=[Difference(direction="regressed", before=result_of("p"), after=result_of("f"))],
        request=Request(project=TOY, subject=CaseSubject(case="nan/x"), good=end, bad=end),
        result=Result(verdict=verdict, ends=samples, notes=[Note(kind=note)] if note else []),
    )
    assert searched.stands is stands


def test_scripts_that_were_seen_on_a_target_are_searched_and_run_again_on_it(tmp_path):
    (tmp_path / "a.py").write_text("")
    tables = SettingsFile(projects={"toy": {"scripts": [tmp_path / "a.py"]}})
    suite = Suite(Bot(Settings(Variables(home=tmp_path), tables), database=None), TOY)
    end = End(level="commit", revision="")
    assert suite.request(suite.subject("a.py"), end, end, "cuda").project.kernels
    again = suite.rerun([result_of("f", case="a.py")], *RECIPES)
    assert (again.recipes, again.select, again.targets) == (RECIPES, None, ("cuda",))
