"""Cases and scripts in forks of a process that has imported torch, on real Triton wheels."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.home import Home
from oddlane.jobs.model import CaseTest, CommandTest, ScriptTest
from oddlane.jobs.sandbox.bubblewrap import Sandbox
from oddlane.jobs.suite.run import run_catalogue
from tests.support.cases import write_case

SORT = CaseTest(case="nan/sort-keeps-values")


def script(source):
    return ScriptTest(path=Path("subject.py"), source=source)


def by_name(report):
    return {result.case.partition("/")[2]: result for result in report.results}


def test_one_import_of_torch_serves_every_release(executor, with_triton, tmp_path):
    releases = [with_triton(version, "interpreter") for version in ("3.3.1", "3.4.0")]
    with ThreadPoolExecutor() as pool:
        before, after = pool.map(
            lambda each: executor.run(SORT, each, "interpreter", folder=tmp_path), releases
        )
    assert (before.outcome, after.outcome, after.failure) == ("pass", "fail", "assertion")
    assert "want nan" in after.detail

    who = script("import torch, triton; print(triton.__version__, id(torch))")
    printed = [executor.run(who, each, "interpreter", folder=tmp_path).output.split() for each in releases]
    assert [version for version, _ in printed] == ["3.3.1", "3.4.0"]
    assert printed[0][1] == printed[1][1]


def test_each_mishap_costs_only_its_own_case(executor, triton, own_cases):
    cases = {
        "crashes": "os.abort()",
        "crashes-late": "import atexit; atexit.register(os.abort)",
        "raises": "raise RuntimeError('no such instruction')",
        "leaves": "os._exit(0)",
        "is-killed": "os.kill(os.getpid(), 9)",
        "meddles": "import torch; torch.zeros = None",
        "passes": "import torch; target.expect(torch.zeros(3), 0)",
        "refuses": "target.require(False, 'needs a tensor core')",
    }
    for name, body in cases.items():
        write_case(own_cases, f"mishap/{name}", body)
    write_case(own_cases, "mishap/needs", "assert False", declarations="NEEDS = ['triton.language.teleport']")
    write_case(own_cases, "mishap/imports", "assert False", declarations="from triton import teleport")

    results = by_name(run_catalogue(executor, triton, ["mishap"], ["interpreter"], jobs=1))

    assert {name: (result.outcome, result.failure) for name, result in results.items()} == {
        "crashes": ("fail", "crash"),
        "crashes-late": ("fail", "crash"),
        "raises": ("fail", "exception"),
        "leaves": ("fail", "exit"),
        "is-killed": ("error", None),
        "meddles": ("pass", None),
        "passes": ("pass", None),
        "refuses": ("unsupported", None),
        "needs": ("unsupported", None),
        "imports": ("unsupported", None),
    }


def test_where_cases_share_a_process_none_fails_for_its_neighbour(executor, triton, own_cases, tmp_path):
    (tmp_path / "share_processes.py").write_text(
        "from _oddlane.targets.interpreter import Interpreter\nInterpreter.shares_process = True\n"
    )
    note_pid = "target.record(answer=str(os.getpid()))"
    write_case(own_cases, "shared/a-passes", note_pid)
    write_case(own_cases, "shared/b-meddles", f"{note_pid}; os.environ['SPOILT'] = '1'")
    write_case(own_cases, "shared/c-minds", f"{note_pid}; assert 'SPOILT' not in os.environ")
    write_case(own_cases, "shared/d-crashes", "os.abort()")
    write_case(own_cases, "shared/e-spends", f"{note_pid}; target.spent = True")
    write_case(own_cases, "shared/f-passes", note_pid)
    environment = replace(triton, late_layers=(tmp_path, *triton.late_layers))

    results = run_catalogue(executor, environment, ["shared"], ["sharing"], jobs=1).results

    assert [result.outcome for result in results] == ["pass", "pass", "pass", "fail", "pass", "pass"]
    a, b, c, _, e, f = (result.answer for result in results)
    assert a == b and len({b, c, e, f}) == 4


def test_one_choice_of_parameters_hides_no_other(executor, triton, own_cases):
    body = """
        target.require(given["n"] != 0, "not with 0")
        if given["n"] == 1:
            os.abort()
        target.record(answer="even" if given["n"] % 2 == 0 else "odd", registers=given["n"])
        target.expect([given["n"], 5], [2, 5])
    """
    write_case(own_cases, "choices/each", body, declarations="PARAMETERS = {'n': [0, 1, 2, 3]}")
    (result,) = run_catalogue(executor, triton, ["choices"], ["interpreter"]).results
    assert result.detail == "lane 0: got 3, want 2 (n=3; 2 of 4 fail)"
    assert (result.failing, result.untried) == (("n=1", "n=3"), ("n=0",))
    assert (result.answer, result.figures) == ("even / odd", {"registers (n=2)": 2, "registers (n=3)": 3})


def test_what_the_interpreter_refuses_is_unsupported(executor, triton, own_cases):
    kernel = """
        import triton
        import triton.language as tl

        @triton.jit
        def kernel():
            tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [tl.arange(0, 4)], tl.int32, True, 1)
    """
    write_case(own_cases, "refused/assembly", "kernel[(1,)]()", declarations=kernel)
    (result,) = run_catalogue(executor, triton, ["refused"], ["interpreter"]).results
    assert result.outcome == "unsupported" and "inline_asm" in result.detail, result


def test_a_twin_counts_only_if_the_comparison_catches_it(executor, triton, own_cases):
    twins = {
        "caught": ("target.expect(1 + 1, 2)", {"1 + 1": "1 - 1"}),
        "caught-beside-a-known-fault": ("target.expect([0, 1 + 1], [7, 2])", {"1 + 1": "1 - 1"}),
        "harmless": ("target.expect(1 + 1, 2)", {"1 + 1": "2 * 1"}),
        "hidden-by-a-known-fault": ("target.expect([0, 1 + 1], [7, 2])", {"1 + 1": "2 * 1"}),
        "only-broken": ("target.expect(1 + 1, 2)", {"1 + 1": "1 / 0"}),
        "stale": ("target.expect(1 + 1, 2)", {"3 + 3": "0"}),
    }
    for name, (body, twin) in twins.items():
        write_case(own_cases, f"twins/{name}", body, declarations=f"TWIN = {twin}")
    results = by_name(run_catalogue(executor, triton, ["twins"], ["interpreter"], twins=True))
    caught = {name for name, result in results.items() if result.outcome == "pass"}
    assert caught == {"caught", "caught-beside-a-known-fault"}


@pytest.mark.parametrize(
    "breakage", ["raise ImportError('no libtriton')", "import os; os.abort()", "jit = print"]
)
def test_a_triton_that_cannot_run_the_control_gets_no_verdict(executor, triton, tmp_path, breakage):
    (tmp_path / "triton").mkdir()
    (tmp_path / "triton" / "__init__.py").write_text(breakage)
    broken = replace(triton, late_layers=(tmp_path, *triton.late_layers))
    for subject in (SORT, script("assert False"), CommandTest(argv=("false",))):
        assert executor.run(subject, broken, "interpreter", folder=tmp_path).outcome == "unsupported"


def test_a_script_runs_as_python_would_run_it(executor, triton, tmp_path):
    (tmp_path / "jobs.py").write_text("MINE = True")
    (tmp_path / "repro.py").write_text(
        "import os, sys, torch, jobs\n"
        "assert jobs.MINE and __name__ == '__main__' and sys.argv[1:] == ['--size', '3']\n"
        "assert os.path.exists('jobs.py') and 'triton' not in sys.modules\n"
        "assert (os.environ.get('TRITON_INTERPRET') == '1') != torch.cuda.is_available()\n"
        "print(torch.rand(1).item(), os.environ['TRITON_CACHE_DIR'])\n"
    )
    subject = ScriptTest(path=Path("repro.py"), arguments=("--size", "3"))
    first, second = (executor.run(subject, triton, None, folder=tmp_path) for _ in range(2))
    assert (first.outcome, second.outcome) == ("pass", "pass"), first
    assert not set(first.output.split()) & set(second.output.split())
    assert sorted(each.name for each in tmp_path.iterdir()) == ["jobs.py", "repro.py"]


def test_a_script_that_sets_no_variable_finds_triton_loaded_and_unspoilt(executor, triton, tmp_path):
    meddles = script("print('triton' in __import__('sys').modules); import triton; del triton.jit")
    assert [executor.run(meddles, triton, "interpreter", folder=tmp_path).output for _ in range(2)] == [
        "True\n"
    ] * 2


def test_a_users_target_reaches_cases_and_commands(executor, triton, own_cases, tmp_path):
    write_case(own_cases, "own/variable", "target.expect(os.environ.get('MINE'), 'yes')")
    report = run_catalogue(executor, triton, ["own"])
    assert {result.target: result.outcome for result in report.results} == {
        "interpreter": "fail",
        "mine": "pass",
    }
    command = CommandTest(argv=("sh", "-c", "echo $MINE $TRITON_INTERPRET"))
    assert executor.run(command, triton, "mine", folder=tmp_path).output == "yes 1\n"


def test_the_executor_goes_on_after_its_processes_are_killed(executor, triton, own_cases, tmp_path):
    # The case's parent is its supervisor, whose parent is the server.
    write_case(
        own_cases, "server/pid", "target.record(answer=open(f'/proc/{os.getppid()}/stat').read().split()[3])"
    )
    subject = CaseTest(case="server/pid")
    server = psutil.Process(int(executor.run(subject, triton, "interpreter", folder=tmp_path).answer))
    server.kill()
    server.wait()
    again = executor.run(subject, triton, "interpreter", folder=tmp_path)
    assert again.outcome == "pass" and int(again.answer) != server.pid


def test_limits_end_a_case_with_all_that_it_started(impatient_executor, triton, own_cases, tmp_path):
    write_case(own_cases, "limits/hangs", f"os.system('setsid sleep 600 & echo $! > {tmp_path}/pid; wait')")
    write_case(own_cases, "limits/babbles", "while True: print('la' * 5000)")
    write_case(own_cases, "limits/passes", "pass")
    results = by_name(run_catalogue(impatient_executor, triton, ["limits"], ["interpreter"]))
    assert {name: (result.outcome, result.failure) for name, result in results.items()} == {
        "hangs": ("fail", "hang"),
        "babbles": ("error", None),
        "passes": ("pass", None),
    }
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_in_the_sandbox_subjects_share_nothing(triton, tmp_path):
    folder = tmp_path / "empty"
    folder.mkdir()
    with Executor(Home.at(tmp_path / "home"), Sandbox()) as executor:
        plant = script("import tempfile; print(open(tempfile.gettempdir() + '/../planted', 'w').name)")
        planted = Path(executor.run(plant, triton, "interpreter", folder=folder).output.strip()).resolve()
        assert planted.is_file()
        look = script(f"import os; assert not os.path.exists({str(planted)!r})")
        assert executor.run(look, triton, "interpreter", folder=folder).outcome == "pass"
        assert executor.run(SORT, triton, "interpreter", folder=folder).failure == "assertion"


@pytest.mark.parametrize(
    "source",
    [
        "print('right')",
        "assert 1 == 2, 'wrong'",
        "import sys; sys.exit(125)",
        "import sys; sys.exit('a message')",
        "import atexit, os; atexit.register(os.abort)",
        "import threading, time, os; threading.Thread(target=lambda: (time.sleep(0.1), os._exit(7))).start()",
    ],
)
def test_a_quick_exit_gives_the_same_result(executor, triton, tmp_path, source):
    whole, quick = (
        executor.run(script(source), triton, "interpreter", folder=tmp_path, quick_exit=quick_exit)
        for quick_exit in (False, True)
    )
    assert (quick.outcome, quick.signature, quick.printed) == (whole.outcome, whole.signature, whole.printed)


def test_a_crash_in_teardown_shows_unless_the_exit_is_quick(executor, triton, tmp_path):
    crashes = script("import ctypes; libc = ctypes.CDLL(None); libc.on_exit(libc.abort, None)")
    whole, quick = (
        executor.run(crashes, triton, "interpreter", folder=tmp_path, quick_exit=quick_exit)
        for quick_exit in (False, True)
    )
    assert (whole.failure, quick.failure) == ("crash", None)
    assert "had run to its end" in whole.detail
    early = executor.run(script("import os; os.abort()"), triton, "interpreter", folder=tmp_path)
    assert early.detail == "it crashed with SIGABRT"
