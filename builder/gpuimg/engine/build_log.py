"""An engine's output in a build. It goes to a file, from which come the progress, --verbose and a failure's tail."""

import re
import time
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from gpuimg.cache.folders import cache_folder
from gpuimg.console import printable, say_detail, without_secrets
from gpuimg.progress import report

_LINE_CHARACTERS = 4096
_LINES_KEPT = 200
_LINES_SHOWN = 15
_CHARACTERS_SHOWN = 300

# Docker writes `#7 [stage-1 2/6] RUN ...` as a step begins, and Podman `[2/2] STEP 4/9: RUN ...`.
_STEP = re.compile(
    r"(?:#\d+ \[[^]]+\]|(?:\S+ )?STEP [\d/]+:) RUN (?:--network=\w+ )?(?:--mount=from=([\w-]+))?"
)
_SAVING = re.compile(r"#\d+ exporting to |(?:\S+ )?COMMIT")
_DOCKERS_PREFIX = re.compile(r"^#\d+ (?:\d+\.\d+ )?")
_DOCKERS_ERROR = re.compile(r"#\d+ ERROR")
_RECOMPILING = re.compile(r"Compiled (\d+)% of \d+ MB of PTX")
_LAYERS = {
    "shell": "the shell",
    "cuda": "CUDA and cuDNN",
    "python": "Python",
    "tensorflow": "TensorFlow",
    "devel": "nvcc",
    "utilities": "git and other tools",
    "system": "system packages",
    "project": "the project's packages",
}


class BuildLog:
    def __init__(self, path: Path, file: TextIO, stages: Collection[str]) -> None:
        self.path, self._file, self._stages = path, file, list(stages)
        self._lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self._unfinished, self._done = "", 0.0

    def follow(self, *, to_the_end: bool = False) -> None:
        """Takes in what the engine has written since the last call."""
        while piece := self._file.readline(_LINE_CHARACTERS):
            self._unfinished += piece
            if piece.endswith("\n") or len(self._unfinished) >= _LINE_CHARACTERS:
                self._finish_line()
        if to_the_end:
            self._finish_line()

    @property
    def end(self) -> str:
        return "\n".join(self._lines)

    @property
    def tail(self) -> str:
        """The last words of the step that failed. After them Docker only repeats the Dockerfile."""
        lines: list[str] = []
        for line in self._lines:
            if _STEP.match(line):
                lines.clear()
            lines.append(_DOCKERS_PREFIX.sub("", line)[:_CHARACTERS_SHOWN])
            if _DOCKERS_ERROR.match(line):
                break
        return "\n".join(lines[-_LINES_SHOWN:])

    def _finish_line(self) -> None:
        line, self._unfinished = printable(without_secrets(self._unfinished.rstrip())), ""
        if not line:
            return
        self._lines.append(line)
        say_detail(line)
        if step := _STEP.match(line):
            if step[1] in self._stages:
                self._done = self._stages.index(step[1]) / len(self._stages)
            report(_LAYERS.get((step[1] or "").partition("-")[0], ""), self._done)
        elif _SAVING.match(line):
            report("saving it", 1)
        elif compiled := _RECOMPILING.search(line):
            report("compiling TensorFlow's GPU code", int(compiled[1]) / 100)


@contextmanager
def new_build_log(job_name: str, stages: Collection[str]) -> Iterator[BuildLog]:
    """`stages` are the names of the package stages, in the order of their layers."""
    path = cache_folder("logs") / f"gpuimg-{time.strftime('%Y%m%d-%H%M%S')}-{job_name}.log"
    path.touch(0o600)  # a project's hook may print a secret
    with path.open(encoding="utf-8", errors="replace") as file:
        yield BuildLog(path, file, stages)
