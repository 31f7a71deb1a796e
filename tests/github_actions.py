"""Runs the files in .github/ on this machine, by the rules of GitHub's "Workflow syntax" and "Expressions".

Each job has a folder and a cache of its own. Other people's actions do nothing, but for those that pass artifacts.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from support import ROOT

_WORDS = {"&&": " and ", "||": " or ", "!": " not ", "true": "True", "false": "False"}
_FUNCTIONS = {"toJSON": json.dumps, "format": str.format, "cancelled": lambda: False}


class Context(dict):
    """What is not set is an empty string."""

    def __getattr__(self, name):
        value = self.get(name, self.get(name.replace("_", "-"), _Unset()))
        return Context(value) if isinstance(value, dict) else value


class _Unset(str):
    def __getattr__(self, _):
        return self


def evaluate(expression, contexts):
    def translate(token):
        return (
            token[0]
            if token[0].startswith("'")
            else _WORDS.get(token[0]) or token[0].replace("-", "_")
        )

    source = re.sub(r"'[^']*'|&&|\|\||!(?!=)|[\w-]+", translate, expression)
    names = {name: Context(value) for name, value in contexts.items()}
    return eval(
        f"({source})", _FUNCTIONS | names | {"fromJSON": lambda text: Context(json.loads(text))}
    )


def filled(value, contexts):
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
    """One run of a workflow. `machines` gives the variables of each runner, by its last label."""

    checkout: Path
    machines: dict
    github: dict
    variables: dict
    replacements: dict  # in the text of every file
    skipped_steps: tuple
    results: dict = field(default_factory=dict)
    log: str = ""
    artifacts: dict = field(default_factory=dict)

    @property
    def is_green(self):
        return "failure" not in self.results.values()

    def read(self, path):
        text = (ROOT / path).read_text()
        for old, new in self.replacements.items():
            text = text.replace(old, new)
        return yaml.safe_load(text)

    def workflow(self, path, inputs):
        workflow, done = self.read(path), {}
        for name, job in workflow["jobs"].items():
            wanted = job.get("needs", [])
            needs = {
                other: done[other] for other in ([wanted] if isinstance(wanted, str) else wanted)
            }
            contexts = {
                "github": self.github,
                "vars": self.variables,
                "inputs": inputs,
                "needs": needs,
            }
            condition = job.get("if", "true")
            is_ready = "cancelled()" in condition or all(
                other["result"] == "success" for other in needs.values()
            )
            done[name] = {"result": "skipped", "outputs": {}}
            if is_ready and holds(condition, contexts):
                rows = filled(job.get("strategy", {}).get("matrix", {"include": [{}]}), contexts)[
                    "include"
                ]
                ended = [
                    self.job(
                        job, workflow, contexts | {"matrix": row, "strategy": {"job-index": number}}
                    )
                    for number, row in enumerate(rows)
                ]
                done[name] = {
                    "result": "failure" if None in ended else "success",
                    "outputs": ended[-1] or {},
                }
            self.results[name] = done[name]["result"]
        return None if "failure" in [job["result"] for job in done.values()] else {}

    def job(self, job, workflow, contexts):
        """Its outputs, or None if it fails."""
        if "uses" in job:
            return self.workflow(job["uses"], filled(job["with"], contexts))
        labels, temporary = (
            filled(job["runs-on"], contexts),
            tempfile.mkdtemp(dir=self.checkout.parent),
        )
        machine = self.machines[labels if isinstance(labels, str) else labels[-1]](Path(temporary))
        machine |= {"RUNNER_TEMP": temporary, "GITHUB_ACTOR": self.github["actor"]}
        variables = filled(workflow.get("env", {}) | job.get("env", {}), contexts)
        contexts = contexts | {"env": variables, "runner": {"temp": temporary}, "steps": {}}
        return (
            filled(job.get("outputs", {}), contexts)
            if self.steps(job["steps"], contexts, machine)
            else None
        )

    def steps(self, steps, contexts, machine):
        for step in steps:
            if step.get("name") in self.skipped_steps or not holds(
                step.get("if", "true"), contexts
            ):
                continue
            action, given = step.get("uses", ""), filled(step.get("with", {}), contexts)
            if action.startswith("./"):
                inner = self.read(f"{action}/action.yml")
                inputs = {
                    name: as_text(given.get(name, it["default"]))
                    for name, it in inner["inputs"].items()
                }
                if not self.steps(inner["runs"]["steps"], contexts | {"inputs": inputs}, machine):
                    return False
            elif "upload-artifact" in action:
                self.artifacts[given["name"]] = given["path"]
            elif "download-artifact" in action:
                for name in filter(lambda name: Path(name).match(given["pattern"]), self.artifacts):
                    shutil.copytree(self.artifacts[name], Path(given["path"], name))
            elif "run" in step and not self.script(step, contexts, machine):
                return False
        return True

    def script(self, step, contexts, machine):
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
        outputs, settings, summary = (file.read_text() for file in files.values())
        self.log += result.stdout + result.stderr + summary
        contexts["steps"][step.get("id")] = {
            "outputs": dict(line.split("=", 1) for line in outputs.splitlines())
        }
        contexts["env"].update(line.split("=", 1) for line in settings.splitlines())
        return result.returncode == 0
