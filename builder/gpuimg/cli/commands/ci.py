import json
import re
from fnmatch import fnmatchcase
from pathlib import Path

import click

from gpuimg.cli.options import json_option, selection_options
from gpuimg.cli.output import print_json
from gpuimg.cli.publishing import registry_options
from gpuimg.errors import CHECK_FAILED, InputError, NothingFitsError, ServiceError
from gpuimg.matrix.gpus import Host
from gpuimg.matrix.load import Matrix
from gpuimg.pipeline.choose import Selection

_MOST_JOBS_ON_GITHUB = 256


@click.group("ci")
def command() -> None:
    """Plan jobs for GitHub Actions, GitLab or Slurm, and check that what they need still exists."""


def _shard(_: click.Context, __: click.Parameter, text: str) -> slice:
    parts = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
    if parts is None or not 1 <= int(parts[1]) <= int(parts[2]):
        raise InputError(f"{text!r} is not a shard. Write I/N, such as 2/8; I counts from 1, so use --array=1-N.")
    return slice(int(parts[1]) - 1, None, int(parts[2]))


@command.command("matrix")
@click.argument("globs", nargs=-1, metavar="[GLOB]...")
@click.option("--changed-since", metavar="REF", help="Only images that this checkout has changed since a git commit.")
@click.option("--unpublished", is_flag=True, help="Only images whose lock is not in the registry under every target.")
@click.option("--shard", metavar="I/N", default="1/1", callback=_shard, help="Only the Ith of N parts, from 1.")
@click.option("--lines", is_flag=True, help="Print each job's targets on a line, for a shell loop.")
@registry_options
@selection_options
@json_option
def matrix_command(
    globs: tuple[str, ...],
    selection: Selection,
    changed_since: str | None,
    unpublished: bool,
    shard: slice,
    lines: bool,
    registry: str | None,
    config_file: Path | None,
    as_json: bool,
) -> None:
    """Print a GitHub matrix with one job for each distinct image. GLOBs are those of `gpuimg list`."""
    from gpuimg.locking.indexes import Indexes
    from gpuimg.locking.settings import read_settings
    from gpuimg.matrix.grid import grid
    from gpuimg.pipeline.changes import changed_jobs
    from gpuimg.pipeline.jobs import Job, Runners, describe_job, group_by_image, is_published
    from gpuimg.registry.config import choose_registry, read_config
    from gpuimg.registry.repository import Repository

    def jobs_of(matrix: Matrix) -> list[Job]:
        # With no host: the machine that plans is not the one that runs.
        return group_by_image(grid(matrix, selection.flags, Host(), globs))

    runners = Runners.of(read_config(config_file).runners, selection.matrix.tables)
    if not (jobs := jobs_of(selection.matrix)):
        raise NothingFitsError("No target matches. `gpuimg list` shows them all; choose another base with --base.")
    # Before the filters, or a shard that starts late would see fewer jobs and take the wrong ones.
    jobs = jobs[shard]
    if changed_since is not None:
        jobs = changed_jobs(jobs, changed_since, selection.matrix_files, jobs_of)
    if unpublished:
        repository, indexes = Repository(choose_registry(registry, config_file)), Indexes(read_settings())
        jobs = [job for job in jobs if not is_published(job, selection.lock(job[0], indexes), repository)]
    include = [describe_job(job, runners) for job in jobs]
    if as_json:
        print_json(include=include)
    elif lines:
        click.echo("".join(f"{job['targets']}\n" for job in include), nl=False)
    elif len(include) > _MOST_JOBS_ON_GITHUB:
        raise InputError(f"GitHub takes {_MOST_JOBS_ON_GITHUB} jobs in a matrix, not {len(include)}. Use --shard.")
    else:
        click.echo(json.dumps({"include": include}))


@command.command("check")
@click.argument("globs", nargs=-1, metavar="[GLOB]...")
@click.option("--only", type=click.Choice(["bases", "files"]), help="Check only base images, or only locked files.")
@selection_options
@json_option
def check_command(globs: tuple[str, ...], selection: Selection, only: str | None, as_json: bool) -> None:
    """Check that base images and locked files still exist, without downloading them.

    A GLOB such as 'tf2.*' or '*-scratch' chooses stacks. With none, the embedded engine's files are checked too.
    """
    from gpuimg.documents import read_document
    from gpuimg.engine.embedded import ENGINE_LOCK
    from gpuimg.locking.indexes import Indexes
    from gpuimg.locking.lock import LOCK_VERSION, EngineLock
    from gpuimg.locking.settings import read_settings
    from gpuimg.locking.store import find_lock
    from gpuimg.pipeline.availability import check_bases, check_files

    stacks = [
        stack
        for stack in selection.matrix.stacks
        if stack.is_on(selection.flags.base)
        and any(fnmatchcase(name, glob.lower()) for name in (stack.name, f"tf{stack.series}") for glob in globs or "*")
    ]
    if not stacks:
        raise NothingFitsError("No stack matches. Stacks have names such as tf2.6-cuda; `gpuimg resolve` shows one.")
    results = [] if only == "files" else check_bases(stacks, selection.flags.base_mirror)
    if only != "bases":
        indexes = Indexes(read_settings())
        packages = {stack.name: find_lock(stack, stack.image, indexes).layers.packages for stack in stacks}
        if not globs:
            packages["the embedded engine"] = read_document(ENGINE_LOCK, EngineLock, version=LOCK_VERSION).packages
        results += check_files(packages, indexes)
    problems = [result for result in results if result.status != "present"]
    if as_json:
        print_json(checked=len(results), problems=problems)
    else:
        for problem in problems:
            click.echo(f"{problem.status}: {problem.name}: {problem.detail}\n  Used by {', '.join(problem.used_by)}")
        click.echo(f"{len(results) - len(problems)} of {len(results)} are present.")
    if problems:
        raise SystemExit(CHECK_FAILED if any(each.status == "missing" for each in problems) else ServiceError.exit_code)
