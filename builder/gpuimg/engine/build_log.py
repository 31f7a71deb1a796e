"""Follows an engine's output in a build.

The output goes to a file, from which come the progress, --verbose and the end of a failed step.
"""

import re
import time
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from gpuimg.addresses import without_secrets
from gpuimg.cache.folders import cache_folder
from gpuimg.console import printable, say_detail
from gpuimg.progress import report

_LINE_CHARACTERS = 4096
_LINES_KEPT = 200
_LINES_SHOWN = 15
_CHARACTERS_SHOWN = 300

# Docker writes `#7 [stage-1 2/6] RUN ...` as a step begins, and Podman `[2/2] STEP 4/9: RUN ...`.
_STEP = re.compile(
    r"(?:#\d+ \[[^]]*?|(?:\S+ )?STEP )(?P<number>\d+/\d+)[]:] RUN "
    r"(?:--network=\w+ )?"
    r'(?:--mount=from=(?P<stage>[\w-]+)|(?P<apt>apt-get )|(?P<hook>\["bash"))?'
)
_SAVING = re.compile(r"#\d+ exporting to |(?:\S+ )?COMMIT")
_DOCKERS_PREFIX = re.compile(r"^#\d+ (?:\d+\.\d+ )?")
_DOCKERS_ERROR = re.compile(r"#\d+ ERROR")
_RECOMPILING = re.compile(r"Compiled (\d+)% of \d+ MB of PTX")
# What the user is told of a package stage, by the first word of its name.
_LAYER_TITLES = {
    "shell": "the shell",
    "cuda": "CUDA and cuDNN",
    "python": "Python",
    "tensorflow": "TensorFlow",
    "bridge": "the bridge",
    "devel": "nvcc",
    "utilities": "git and other tools",
    "system": "system packages",
    "project": "the project's packages",
}


class BuildLog:
    """The log of one build, read while the engine writes it."""

    def __init__(self, path: Path, file: TextIO, stages: Collection[str]) -> None:
        self.path = path
        self._file = file
        self._stages = list(stages)
        self._lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self._unfinished = ""
        self._fraction_done = 0.0

    def follow(self, *, to_the_end: bool = False) -> None:
        """Read what the engine has written since the last call, and report its progress."""
        while piece := self._file.readline(_LINE_CHARACTERS):
            self._unfinished += piece
            if piece.endswith("\n") or len(self._unfinished) >= _LINE_CHARACTERS:
                self._finish_line()
        if to_the_end:
            self._finish_line()

    @property
    def last_output(self) -> str:
        """Return the end of the log, whichever steps wrote it."""
        return "\n".join(self._lines)

    @property
    def tail(self) -> str:
        """Return the last lines of the step that failed, without the Dockerfile that follows."""
        lines: list[str] = []
        for line in self._lines:
            if _STEP.match(line):
                lines.clear()
            lines.append(_DOCKERS_PREFIX.sub("", line)[:_CHARACTERS_SHOWN])
            if _DOCKERS_ERROR.match(line):  # after this Docker only repeats the Dockerfile
                break
        return "\n".join(lines[-_LINES_SHOWN:])

    def _finish_line(self) -> None:
        line = printable(without_secrets(self._unfinished.rstrip()))
        self._unfinished = ""
        if not line:
            return
        self._lines.append(line)
        say_detail(line)
        if step := _STEP.match(line):
            stage = step["stage"] or ""
            if stage in self._stages:
                self._fraction_done = self._stages.index(stage) / len(self._stages)
            report(_title_of(step), self._fraction_done)
        elif _SAVING.match(line):
            report("saving it", 1)
        elif compiled := _RECOMPILING.search(line):
            report("compiling TensorFlow's GPU code", int(compiled[1]) / 100)


def _title_of(step: re.Match[str]) -> str:
    """Return what the user is told of a step that begins."""
    if step["apt"]:
        return "apt's packages"
    if step["hook"]:
        return "the project's hook"
    layer = (step["stage"] or "").partition("-")[0]
    return _LAYER_TITLES.get(layer, f"step {step['number']}")


@contextmanager
def new_build_log(job_name: str, stages: Collection[str]) -> Iterator[BuildLog]:
    """Yield a new log in the cache.

    `stages` are the names of the package stages, in the order of their layers.
    """
    path = cache_folder("logs") / f"gpuimg-{time.strftime('%Y%m%d-%H%M%S')}-{job_name}.log"
    path.touch(0o600)  # a project's hook may print a secret
    with path.open(encoding="utf-8", errors="replace") as file:
        yield BuildLog(path, file, stages)
