"""`/oddlane explain` and `/oddlane reduce`, and what they add to the bot's own regressions."""

import pytest
from playwright.sync_api import expect

from oddlane.bot.handlers import visibility
from tests.support.browser import follow, visiting
from tests.support.fork import RELEASE, Fork
from tests.support.github.scene import fenced, marker, words
from tests.support.monitoring import land

NOISE = "".join(f"unused_{number} = {number}\n" for number in range(35))
LONG = f"import sums\n{NOISE}assert sums.a == 1, '@everyone <b>a</b> is wrong'\n"
FUSES = """\
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def axpy(x):
    tl.store(x, tl.load(x) * tl.load(x + 1) + tl.load(x + 2))


source = triton.compiler.ASTSource(axpy, {"x": "*fp32"})
ptx = triton.compile(source, GPUTarget("cuda", 90, 32)).asm["ptx"]
assert "fma.rn" in ptx, "the product is rounded before the sum"
"""


def test_an_issues_script_is_reduced_on_the_projects_branch(scene):
    scene.sums.set("Speed up a", a=2)
    scene.start()
    issue = scene.repository.issue()
    issue.body = f"It broke.{fenced(LONG)}"

    reply = scene.ask(issue, f"/oddlane reduce --good {scene.sums.first}")

    assert marker(reply)["verdict"] == "reduced", reply.body
    assert "sums.a == 1" in reply.body
    assert "unused" not in reply.body
    assert "It still passes at the good end." in reply.body
    assert "@everyone" not in "".join(reply.body.split("```")[::2])


def test_a_pull_requests_head_is_what_fails_and_its_merge_base_what_passes(scene):
    scene.start(pull_requests=False)
    pull = scene.pull_request(lambda: scene.sums.set("Speed up a", a=2))

    assert marker(scene.ask(pull, f"/oddlane reduce{fenced(LONG)}"))["verdict"] == "reduced"

    (job,) = scene.jobs()
    head, base = job.spec.variant.sources[0], job.spec.base.sources[0]
    assert (head.commit, head.trusted, base.commit) == (pull.pull.head, False, scene.sums.first)


@pytest.mark.parametrize("verb", ["explain", "reduce", "fuzz --target ptx"])
def test_they_need_write_permission_and_a_head_that_the_maintainer_saw(scene, verb):
    scene.start(pull_requests=False)
    pull = scene.pull_request(lambda: scene.sums.set("Speed up a", a=2), fork=True)
    command = f"/oddlane {verb}{fenced(LONG)}"

    assert "write permission" in scene.ask(pull, command, by="visitor").body
    scene.github.comment(pull, command)
    scene.push(pull, lambda: scene.sums.set("Something else", a=3))
    scene.settle()

    assert "The fork's head moved" in pull.replies[-1].body
    assert scene.jobs() == []


def test_what_cannot_be_done_is_refused_with_its_reason(scene):
    scene.start()
    for command, reason in {
        "explain": "There is nothing to explain",
        "reduce nan/sort-keeps-values": "needs a script",
        f"reduce --bad nowhere{fenced(LONG)}": "is not a release, a nightly or a commit",
        f"bisect --good 1 --bad 2{fenced('def test_a(): assert 0')}": "only defines tests",
        "fuzz": "No target of sums has programs",
        "fuzz --target mlir": "There are no programs for `mlir`",
        "fuzz --target ptx --minutes 61": "up to 60",
        "fuzz --target ptx --minutes 0": "above 0",
    }.items():
        assert reason in scene.ask(scene.repository.issue(), f"/oddlane {command}").body
    assert scene.jobs() == []


def test_a_long_scripts_regression_shows_it_reduced_on_its_page_and_not_in_its_post(scene, watch, browser):
    (scene.folder / "a.py").write_text(LONG)
    watch()
    pull, _ = land(scene, 41, a=2)
    scene.watch()
    visibility.ask_github(scene.bot)

    assert "import sums" not in pull.replies[0].body
    with visiting(browser, scene.bot) as page:
        page.goto("/")
        follow(page, "a.py broke in sums")
        expect(page.locator("#script pre").first).to_contain_text("sums.a == 1")
        expect(page.get_by_text("unused_7")).to_be_hidden()
        page.get_by_text("The whole script").click()
        expect(page.get_by_text("unused_7")).to_be_visible()


@pytest.mark.slow
def test_a_regressions_comment_gains_its_switch_and_workaround(
    scene, github, warm_root, with_triton, browser
):
    fork, repository = Fork(scene.folder / "fork", with_triton(RELEASE)), github.repository("acme/triton")
    (scene.folder / "fuses.py").write_text(FUSES)
    table = fork.table(scripts=["fuses.py"], targets=["ptx"], watch=True, comment_on_culprits=True)
    scene.start(home=warm_root, tables={"projects.triton": table})
    scene.watch()
    knobs = "python/triton/knobs.py"
    unfused = (fork.path / knobs).read_text().replace('FP_FUSION", True', 'FP_FUSION", False')
    pull = repository.merged(41, fork.commit("Round each product (#41)", {knobs: unfused}))

    scene.watch()

    (comment,) = pull.replies
    assert words(comment).startswith("### `fuses.py` broke in triton commit")
    assert "enable_fp_fusion` as in the good release" in comment.body
    assert "A workaround, which has been run" in comment.body
    assert any(request.startswith("PATCH ") for request in github.requests)
    visibility.ask_github(scene.bot)
    with visiting(browser, scene.bot) as page:
        page.goto("/")
        follow(page, "fuses.py broke in triton")
        follow(page, "The workaround")
        expect(page.locator("#switch:target code.language-python")).to_contain_text("enable_fp_fusion")
        expect(page.locator("#script")).to_contain_text("def axpy")


def test_explain_names_the_layer_on_a_release(scene, warm_root):
    scene.start(home=warm_root, tables={"projects.triton": {"clone": str(scene.folder), "nightly_index": ""}})
    command = (
        "/oddlane explain nan/sort-keeps-values --project triton --with triton==3.4.0 --target interpreter"
    )

    reply = scene.ask(scene.repository.issue(), command)

    assert words(reply).startswith("### It goes wrong before any of Triton's passes"), reply.body
    assert "want nan" in reply.body


@pytest.mark.slow
def test_a_figure_is_bisected_from_a_comment(scene):
    scene.sums.tidy()
    culprit = scene.sums.set("Slow a down", a=5)
    ends = f"--good {scene.sums.first} --bad {scene.sums.tidy()}"
    scene.start()
    script = fenced("import sums\nprint(f'Latency: {sums.a} ms')")

    reply = scene.ask(scene.repository.issue(), f"/oddlane bisect {ends} --by metric:Latency{script}")

    assert marker(reply)["verdict"] == "found", reply.body
    assert culprit[:10] in words(reply).splitlines()[0]
