"""The action, the workflow that users copy, and our own."""

import re
import shutil

import pytest
import yaml

from oddlane.bot.actions.workflow import EVENTS


@pytest.fixture
def lint(tool, root, tmp_path):
    """What actionlint says of a workflow, in a repository that holds the action."""
    (tmp_path / ".git").mkdir()
    (tmp_path / ".github" / "workflows").mkdir(parents=True)
    shutil.copy(root / "action.yml", tmp_path)

    def run(text):
        (tmp_path / ".github" / "workflows" / "it.yml").write_text(text)
        linted = tool("actionlint", cwd=tmp_path)
        return linted.stdout + linted.stderr

    return run


def test_our_workflows_and_the_actions_script_are_clean(tool, root):
    workflows = [root / "config" / "workflow.yml", *root.glob(".github/workflows/*.yml")]
    for linted in (tool("actionlint", *workflows), tool("shellcheck", "scripts/prepare-sandbox")):
        assert linted.returncode == 0, linted.stdout


def test_the_workflow_to_copy_fits_the_action(lint, root):
    local = re.sub(r"uses: \S+/oddlane@\S+", "uses: ./", (root / "config" / "workflow.yml").read_text())
    assert lint(local) == ""
    assert "no-such-input" in lint(local + "        with: {no-such-input: x}\n")
    # YAML reads the key `on` as true.
    assert tuple(yaml.safe_load(local)[True]) == EVENTS


def test_the_actions_steps_are_clean(lint, root):
    """actionlint reads the steps of a workflow, but not those of an action."""
    action = yaml.safe_load((root / "action.yml").read_text())
    call = {"inputs": {name: {"type": "string"} for name in action["inputs"]}}
    job = {"runs-on": "ubuntu-24.04", "steps": action["runs"]["steps"]}
    text = yaml.safe_dump({"on": {"workflow_call": call}, "jobs": {"action": job}})
    assert lint(text) == ""
    assert "tokn" in lint(text.replace("inputs.token", "inputs.tokn"))
