"""Reports on targets that are built one after another, carrying on past those that fail."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import click

from gpuimg.cache.writing import is_stream
from gpuimg.checks.evidence.receipt import CheckResult, Receipt
from gpuimg.checks.junit import junit_cases
from gpuimg.cli.failures import LEFT_TO_CLICK, explained
from gpuimg.cli.outcome import print_outcome, run_command, say_checks
from gpuimg.cli.output import image_fields, print_json, print_table, show, write_junit
from gpuimg.console import human_size, printable, say
from gpuimg.engine.protocol import Image
from gpuimg.errors import CHECK_FAILED, INTERRUPTED
from gpuimg.matrix.target import Target


@dataclass
class Batch:
    """Collects the outcomes of a command's targets. With only one, an error ends the command."""

    several: bool
    junit: Path | None
    as_json: bool
    _images: list[dict[str, object]] = field(default_factory=list)
    _errors: list[dict[str, object]] = field(default_factory=list)
    _checks: dict[str, Sequence[CheckResult]] = field(default_factory=dict)
    _rows: list[tuple[str, str, str]] = field(default_factory=list)
    _exit_code: int = 0

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """Run the work for one target. If there are several, note its error and go on."""
        try:
            yield
        except KeyboardInterrupt:
            if self.several:
                self._note_error(name, "interrupted", "The run was interrupted.", INTERRUPTED)
                self._summarize()
            raise
        except LEFT_TO_CLICK:
            raise
        except Exception as caught:
            if not self.several:
                raise
            error = explained(caught)
            say(f"Error: {error}")
            self._note_error(name, "not built", printable(str(error)), error.exit_code)

    def record(self, target: Target, image: Image, receipt: Receipt) -> None:
        """Print and note the outcome of a target that was built and tested."""
        tag = target.tag if receipt.image_passed else None
        self._images.append(image_fields(target, tag, image, receipt))
        say_checks(receipt, in_full=False)
        if receipt.passed:
            self._note(
                target.name, receipt.evidence, human_size(image.size), junit_cases(receipt), 0
            )
        else:
            causes = dict.fromkeys(
                finding.id for finding in receipt.findings if finding.severity == "error"
            )
            self._note(target.name, "failed", ", ".join(causes), junit_cases(receipt), CHECK_FAILED)
        if not self.as_json:
            print_outcome(target, tag, image, receipt)
            if receipt.passed and not self.several:
                show(f"Next: `{run_command(target)}`")

    def finish(self, **fields: object) -> None:
        """Print the summary, and exit with the highest code of any target."""
        self._summarize(**fields)
        if self._exit_code:
            raise SystemExit(self._exit_code)

    def _summarize(self, **fields: object) -> None:
        write_junit(self.junit, self._checks)
        if self.as_json:
            print_json(images=self._images, errors=self._errors, **fields)
        elif self.several and self._rows:
            click.echo()
            print_table([("Target", "Outcome", "Size or cause"), *self._rows])

    def _note_error(self, name: str, outcome: str, message: str, exit_code: int) -> None:
        self._errors.append({"target": name, "error": message, "exit_code": exit_code})
        check = CheckResult(name="build", layer="image", status="failed", detail=message, seconds=0)
        self._note(name, outcome, message.partition("\n")[0], [check], exit_code)

    def _note(
        self, name: str, outcome: str, detail: str, checks: Sequence[CheckResult], exit_code: int
    ) -> None:
        self._rows.append((name, outcome, detail))
        self._checks[name] = checks
        self._exit_code = max(self._exit_code, exit_code)
        # The file is written each time, so that a job which is killed leaves its results so far.
        if self.junit and not is_stream(self.junit):
            write_junit(self.junit, self._checks)
