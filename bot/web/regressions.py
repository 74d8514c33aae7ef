"""The list of regressions, and one regression's page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from sqlalchemy import ColumnElement, func, select, true

from oddlane.bot.github import outbox
from oddlane.bot.github.posts import Comment
from oddlane.bot.github.tables import PostRow
from oddlane.bot.reports import explain
from oddlane.bot.state.regressions import Affected, Ending, Regression
from oddlane.bot.state.tables import AffectedRow, RegressionRow
from oddlane.bot.web.access import Viewer
from oddlane.bot.web.paging import Paged, paged
from oddlane.bot.wording import regressions as wording
from oddlane.jobs.model import CaseTest, ScriptTest

STATES = ("open", wording.OLD, *dict.fromkeys(word for word, _ in wording.ENDINGS.values()))
FILTERS = ("q", "state", "project", "case")
MOST_WORDS = 20


@dataclass(frozen=True)
class Numbered:
    id: int
    key: str
    regression: Regression

    @property
    def state(self) -> str:
        return wording.state(self.regression)

    @property
    def first(self) -> Affected:
        return min(self.regression.affected, key=lambda each: each.seen)

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(each.difference.after.case for each in self.regression.affected))

    @property
    def endings(self) -> list[Ending]:
        """Oldest first. Cases that ended alike share one."""
        every = [each.ending for each in self.regression.affected if each.ending]
        distinct = {(each.how, each.revision): each for each in every}
        return sorted(distinct.values(), key=lambda each: each.time)


@dataclass(frozen=True)
class RegressionList:
    page: Paged[Numbered]
    filters: dict[str, str]
    counts: dict[str, int]
    """By state, under the other filters."""
    projects: list[str]


@dataclass(frozen=True)
class PostLink:
    name: str
    url: str | None
    """None until GitHub has taken it."""
    problem: str | None


@dataclass(frozen=True)
class RegressionPage:
    found: Numbered
    report: str
    """Markdown."""
    explanation: str
    """Markdown."""
    script: str
    post: PostLink | None


def listed(viewer: Viewer, among: ColumnElement[bool], limit: int, offset: int = 0) -> list[Numbered]:
    """The regressions that have a case among these, the newest first."""
    number = AffectedRow.regression_id
    matching = select(number).where(viewer.regressions, among).group_by(number)
    newest = matching.order_by(func.min(AffectedRow.seen).desc(), number.desc()).limit(limit).offset(offset)
    numbers = viewer.session.scalars(newest).all()
    rows = viewer.session.scalars(select(RegressionRow).where(RegressionRow.id.in_(numbers)))
    found = {row.id: Numbered(row.id, row.key, Regression.model_validate(row.regression)) for row in rows}
    return [found[each] for each in numbers]


def counts(
    viewer: Viewer, by: ColumnElement[str], among: ColumnElement[bool] | None = None
) -> dict[str, int]:
    query = select(by, func.count(AffectedRow.regression_id.distinct())).group_by(by)
    rows = viewer.session.execute(query.where(viewer.regressions, true() if among is None else among))
    return dict(rows.all())


def read_list(viewer: Viewer, asked: Mapping[str, str]) -> RegressionList:
    filters = {name: value for name in FILTERS if (value := asked.get(name, "").strip())}
    among: ColumnElement[bool] = true()
    for word in filters.get("q", "").lower().split()[:MOST_WORDS]:
        among &= AffectedRow.words.contains(word, autoescape=True)
    for column in (AffectedRow.project, AffectedRow.case):
        if column.key in filters:
            among &= func.lower(column) == filters[column.key].lower()
    by_state = counts(viewer, AffectedRow.state.expression, among)
    if "state" in filters:
        among &= AffectedRow.state == filters["state"].lower()
    projects = select(AffectedRow.project).where(viewer.regressions).distinct()
    return RegressionList(
        page=paged(asked, partial(listed, viewer, among)),
        filters=filters,
        counts={state: by_state[state] for state in STATES if state in by_state},
        projects=sorted(viewer.session.scalars(projects)),
    )


def find(viewer: Viewer, number: int) -> Numbered | None:
    return next(iter(listed(viewer, AffectedRow.regression_id == number, 1)), None)


def read(viewer: Viewer, number: int) -> RegressionPage | None:
    if (found := find(viewer, number)) is None:
        return None
    regression = found.regression
    return RegressionPage(
        found,
        wording.what_is_known(regression),
        _explanation(regression),
        _script(viewer, regression),
        _post(viewer, found.key),
    )


def _explanation(regression: Regression) -> str:
    """Without the failure and the environment, which the search's report has."""
    if regression.explanation is None:
        return ""
    return explain.markdown(regression.explanation.model_copy(update={"failure": "", "environment": {}}))


def _script(viewer: Viewer, regression: Regression) -> str:
    """The text of its test. A case's is as it is today."""
    match test := regression.request.test:
        case ScriptTest():
            return test.source or ""
        case CaseTest() if case := viewer.case(test.case):
            return case.text
    return ""


def _post(viewer: Viewer, key: str) -> PostLink | None:
    if (row := viewer.session.scalar(select(PostRow).filter_by(key=key))) is None:
        return None
    post = outbox.STORED.validate_python(row.post)
    if isinstance(post, Comment) and row.diverted and post.otherwise:
        post = post.otherwise
    if not viewer.may_see_repository(post.repository):
        return None
    if row.remote_id is None:
        return PostLink(post.repository, None, row.problem) if row.waiting or row.problem else None
    if not isinstance(post, Comment):
        name, path = f"{post.repository}#{row.remote_id}", f"issues/{row.remote_id}"
    elif number := row.remote_thread:  # Not `post.number`, which in a fork may be upstream's.
        name, path = f"{post.repository}#{number}", f"pull/{number}#issuecomment-{row.remote_id}"
    else:
        name, path = f"{post.repository}, on the culprit's pull request", f"commit/{post.commit}"
    # The API is at api.HOST, or at HOST/api/v3 on GitHub Enterprise Server.
    site = re.sub(r"(?<=://)api\.|/api/v3$", "", viewer.bot.settings.variables.github_api_url.rstrip("/"))
    return PostLink(name, f"{site}/{post.repository}/{path}", row.problem)
