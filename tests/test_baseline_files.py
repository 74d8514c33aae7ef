"""The three kinds of baseline are read and refused alike."""

import json
import os

import pytest

from oddlane.jobs.catalogue import baseline as run
from oddlane.jobs.check import baseline as check
from oddlane.jobs.errors import UsageError
from oddlane.jobs.fuzz import baseline as fuzz
from oddlane.repro.fuzz.task import Cause

READERS = {"run": run.read_baseline, "check": check.read_baseline, "fuzz": fuzz.read_baseline}
SAMPLES = {
    "run": {
        "environment": {},
        "results": [{"case": "a/é", "target": "ptx", "kind": "habit", "outcome": "pass"}],
    },
    "check": {"findings": [{"fingerprint": "race:é:0123456789ab", "line": 3}]},
    "fuzz": {"findings": [{"id": "inductor/é", "hits": 2}]},
}

pytestmark = pytest.mark.parametrize("command", READERS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_is_read_as_editors_and_shells_save_it(tmp_path, command, encoding):
    text = json.dumps({"schema": 1, "added_later": 1, **SAMPLES[command]}, indent=2, ensure_ascii=False)
    (path := tmp_path / "known.json").write_text(text, encoding, newline="\r\n")
    assert "é" in repr(READERS[command](path))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not JSON"),
        (b'{"schema": 1,\n<<<<<<< HEAD\n', "line 2"),
        (b'{"schema": "\xe9"}', "utf-8"),
        pytest.param(b"[" * 100_000, "not a baseline", id="nested"),
        (b"[]", "no `schema`"),
        (b'{"schema": 2}', "has schema 2"),
        (b'{"schema": "1"}', "has schema '1'"),
        (
            b'{"schema": 1, "environment": {}, "results": [{}], "findings": [{}]}',
            r"s\.0\.\w+: Field required",
        ),
    ],
)
def test_anything_else_is_refused_with_its_cause(tmp_path, command, content, cause):
    (path := tmp_path / "known.json").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        READERS[command](path)


def test_another_commands_baseline_is_refused(tmp_path, command):
    for other in SAMPLES.keys() - {command}:
        (path := tmp_path / "known.json").write_text(json.dumps({"schema": 1, **SAMPLES[other]}))
        with pytest.raises(UsageError, match=f"not a baseline of `{command}`"):
            READERS[command](path)


def test_a_file_past_the_limit_is_neither_written_nor_read(tmp_path, command):
    (path := tmp_path / "known.json").write_text("kept")
    with pytest.raises(UsageError, match="20 MB"):
        fuzz.write_baseline([Cause("x" * 20 * 2**20, "", ())], path)
    assert path.read_text() == "kept"
    os.truncate(path, 2**40)
    with pytest.raises(UsageError, match="limit of 20 MB"):
        READERS[command](path)
