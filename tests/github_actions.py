"""Runs the files in .github/ on this machine, by GitHub's "Workflow syntax" and "Expressions".

Each job has a folder and a cache of its own. Other people's actions do nothing, but for those that
pass artifacts.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from support import ROOT

_WORDS = {"&&": " and ", "||": " or ", "!": " not ", "true": "True", "false": "False"}
_FUNCTIONS = {"toJSON": json.dumps, "format": str.format}
_FUNCTIONS |= {"cancelled": lambda: False, "always": lambda: True}


class Context(dict):
    """A context of expressions, such as `github`, in which what is not set is an empty string."""

    def __getattr__(self, name):
        value = self.get(name, self.get(name.replace("_", "-"), _Unset()))
        return Context(value) if isinstance(value, dict) else value


class _Unset(str):
    def __getattr__(self, _):
        return self


def evaluate(expression, contexts):
    """Return the value of one of GitHub's expressions, by translating it to Python."""

    def translate(match):
        token = match[0]
        if token.startswith("'"):
            return token
        return _WORDS.get(token, token.replace("-", "_"))

    source = re.sub(r"'[^']*'|&&|\|\||!(?!=)|[\w-]+", translate, expression)
    names = {name: Context(value) for name, value in contexts.items()}
    names["fromJSON"] = lambda text: Context(json.loads(text))
    return eval(f"({source})", _FUNCTIONS | names)


def filled(value, contexts):
    """Return a value of a workflow with each ${{ expression }} in it evaluated."""
    if isinstance(value, dict):
        return {key: filled(inner, contexts) for key, inner in value.items()}
    if not isinstance(value, str):
        return value
    if whole := re.fullmatch(r"\$\{\{((?:(?!\}\}).)*)\}\}", value.strip(), re.DOTALL):
        return evaluate(whole[1], contexts)
    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: as_text(evaluate(found[1], contexts)), value)


def as_text(value):
    return json.dumps(value) if isinstance(value, bool) else str(value)


def holds(condition, contexts):
    return bool(evaluate(condition.removeprefix("${{").removesuffix("}}"), contexts))


@dataclass
class Run:
    """One run of a workflow."""

    checkout: Path
    # By a runner's last label, a function from a job's name and folder to its variables.
    machines: dict
    github: dict
    variables: dict
    replacements: dict  # in the text of every file
    skipped_steps: tuple  # by name, or by the action that they use
    results: dict = field(default_factory=dict)  # by job, as are the summaries
    summaries: dict = field(default_factory=lambda: defaultdict(str))
    log: str = ""
    artifacts: dict = field(default_factory=dict)

    @property
    def is_green(self):
        return "failure" not in self.results.values()

    def workflow(self, path, inputs):
        """Run a workflow's jobs in their order. Return its outputs, or None if it fails."""
        workflow = self._read(path)
        done = {}
        for name, job in workflow["jobs"].items():
            needed = job.get("needs", [])
            if isinstance(needed, str):
                needed = [needed]
            contexts = {
                "github": self.github | {"job": name},
                "vars": self.variables,
                "inputs": inputs,
                "needs": {other: done[other] for other in needed},
            }
            done[name] = self._job_for_each_row(job, workflow, contexts)
            self.results[name] = done[name]["result"]
        return None if any(job["result"] == "failure" for job in done.values()) else {}

    def _read(self, path):
        text = (ROOT / path).read_text()
        for old, new in self.replacements.items():
            text = text.replace(old, new)
        return yaml.safe_load(text)

    def _job_for_each_row(self, job, workflow, contexts):
        """Run a job for each row of its matrix, and return what `needs` then says of it."""
        condition = job.get("if", "true")
        all_succeeded = all(other["result"] == "success" for other in contexts["needs"].values())
        is_ready = all_succeeded or "cancelled()" in condition
        if not (is_ready and holds(condition, contexts)):
            return {"result": "skipped", "outputs": {}}
        matrix = job.get("strategy", {}).get("matrix", {"include": [{}]})
        outputs = []
        for number, row in enumerate(filled(matrix, contexts)["include"]):
            of_row = {"matrix": row, "strategy": {"job-index": number}}
            outputs.append(self._job(job, workflow, contexts | of_row))
        return {"result": "failure" if None in outputs else "success", "outputs": outputs[-1] or {}}

    def _job(self, job, workflow, contexts):
        """Run a job once. Return its outputs, or None if it fails."""
        if "uses" in job:
            return self.workflow(job["uses"], filled(job["with"], contexts))
        labels = filled(job["runs-on"], contexts)
        label = labels if isinstance(labels, str) else labels[-1]
        temporary = tempfile.mkdtemp(dir=self.checkout.parent)
        machine = self.machines[label](contexts["github"]["job"], Path(temporary))
        machine |= {"RUNNER_TEMP": temporary, "GITHUB_ACTOR": self.github["actor"]}
        variables = filled(workflow.get("env", {}) | job.get("env", {}), contexts)
        # None is called github-hosted, since the action would then delete this machine's files.
        runner = {"temp": temporary, "environment": "self-hosted" * ("self-hosted" in labels)}
        contexts = contexts | {"env": variables, "runner": runner, "steps": {}}
        if not self._steps(job["steps"], contexts, machine):
            return None
        return filled(job.get("outputs", {}), contexts)

    def _steps(self, steps, contexts, machine):
        """Run steps, and return whether none failed. After a failure, a step needs always()."""
        succeeded = True
        for step in steps:
            if succeeded or "always()" in step.get("if", ""):
                succeeded &= self._step(step, contexts, machine)
        return succeeded

    def _step(self, step, contexts, machine):
        action = step.get("uses", "").partition("@")[0]
        is_skipped = step.get("name") in self.skipped_steps or action in self.skipped_steps
        if is_skipped or not holds(step.get("if", "true"), contexts):
            return True
        if "run" in step:
            return self._script(step, contexts, machine)
        given = filled(step.get("with", {}), contexts)
        if action.startswith("./"):
            composite = self._read(f"{action}/action.yml")
            inputs = {
                name: as_text(given.get(name, declared["default"]))
                for name, declared in composite["inputs"].items()
            }
            return self._steps(composite["runs"]["steps"], contexts | {"inputs": inputs}, machine)
        if action == "actions/upload-artifact":
            self.artifacts[given["name"]] = given["path"]
        elif action == "actions/download-artifact":
            for name, path in self.artifacts.items():
                if Path(name).match(given["pattern"]):
                    shutil.copytree(path, Path(given["path"], name))
        return True

    def _script(self, step, contexts, machine):
        folder = Path(tempfile.mkdtemp(dir=machine["RUNNER_TEMP"]))
        files = {
            name: folder / name for name in ("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_STEP_SUMMARY")
        }
        for file in files.values():
            file.touch()
        variables = (
            os.environ | machine | files | contexts["env"] | filled(step.get("env", {}), contexts)
        )
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        environment = {name: as_text(value) for name, value in variables.items()}
        result = subprocess.run(
            shell, env=environment, cwd=self.checkout, capture_output=True, text=True
        )
        summary = files["GITHUB_STEP_SUMMARY"].read_text()
        self.summaries[contexts["github"]["job"]] += summary
        self.log += result.stdout + result.stderr + summary
        contexts["steps"][step.get("id")] = {"outputs": _assignments(files["GITHUB_OUTPUT"])}
        contexts["env"].update(_assignments(files["GITHUB_ENV"]))
        return result.returncode == 0


def _assignments(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines())
