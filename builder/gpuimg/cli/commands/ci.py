"""The command `gpuimg ci`."""

import json
import re
from pathlib import Path

import click

from gpuimg.cli.options import engine_option, json_option, selection_options
from gpuimg.cli.output import print_json
from gpuimg.cli.publishing import registry_options
from gpuimg.console import say
from gpuimg.errors import CHECK_FAILED, InputError, NothingFitsError, ServiceError
from gpuimg.selection import Selection, choose

_MOST_JOBS_ON_GITHUB = 256


@click.group("ci")
def command() -> None:
    """Plan CI jobs, check their downloads, and clean up after them.

    The jobs suit GitHub Actions, GitLab and Slurm.

    \b
    Examples:
      gpuimg ci matrix 'tf2.*-ampere'
      gpuimg ci check --only files
    """


def _shard(_: click.Context, __: click.Parameter, text: str) -> slice:
    parts = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
    if parts is None or not 1 <= int(parts[1]) <= int(parts[2]):
        raise InputError(
            f"{text!r} is not a shard. Write I/N, such as 2/8; I counts from 1, so use --array=1-N."
        )
    return slice(int(parts[1]) - 1, None, int(parts[2]))


@command.command("matrix")
@click.argument("globs", nargs=-1, metavar="[GLOB]...")
@click.option(
    "--changed-since",
    metavar="REF",
    help="Only images that this checkout has changed since a git commit.",
)
@click.option(
    "--sample-over",
    metavar="N",
    type=click.IntRange(min=0),
    help="If there are more than N images, only one of each kind of build.",
)
@click.option(
    "--unpublished",
    is_flag=True,
    help="Only images whose lock is not in the registry under every target.",
)
@click.option(
    "--release",
    is_flag=True,
    help="Plan a release: what may be published, and is missing or has changed.",
)
@click.option(
    "--allow-untested", is_flag=True, help="With --release, also targets whose GPU no runner has."
)
@click.option(
    "--allow-ngc",
    is_flag=True,
    help="With --release, also images that hold NVIDIA's own TensorFlow.",
)
@click.option(
    "--shard",
    metavar="I/N",
    default="1/1",
    callback=_shard,
    help="Only the Ith of N parts, from 1.",
)
@click.option("--lines", is_flag=True, help="Print each job's targets on a line, for a shell loop.")
@registry_options
@selection_options
@json_option
def matrix_command(
    globs: tuple[str, ...],
    selection: Selection,
    changed_since: str | None,
    sample_over: int | None,
    unpublished: bool,
    release: bool,
    allow_untested: bool,
    allow_ngc: bool,
    shard: slice,
    lines: bool,
    registry: str | None,
    config_file: Path | None,
    as_json: bool,
) -> None:
    """Print a GitHub matrix with one job for each image.

    GLOBs are those of `gpuimg list`.
    """
    from gpuimg.pipeline.changed_jobs import changed_jobs
    from gpuimg.pipeline.jobs import Runners, all_jobs, describe_job, sample_of
    from gpuimg.pipeline.release_plan import release_jobs, unpublished_jobs
    from gpuimg.registry.user_config import open_registry, read_config

    settings = read_config(config_file)
    matrix = selection.matrix
    flags = selection.flags
    runners = Runners.from_settings(settings.runners, matrix.tables)
    if release:
        jobs = release_jobs(
            matrix, flags, globs, runners, allow_ngc=allow_ngc, allow_untested=allow_untested
        )
    elif allow_ngc or allow_untested:
        raise InputError(
            "--allow-ngc and --allow-untested widen a release. Give --release too, or drop them."
        )
    else:
        jobs = all_jobs(matrix, flags, globs)
    if not jobs:
        raise NothingFitsError(
            "No target matches. `gpuimg list` shows them all; choose another base with --base."
        )
    # The shard is taken before the filters. Otherwise one that starts late would see fewer jobs,
    # and take the wrong ones.
    jobs = jobs[shard]
    if changed_since is not None:
        jobs = changed_jobs(jobs, changed_since, selection.matrix_files, flags)
    if unpublished or release:
        repository = open_registry(registry, config_file)
        jobs = unpublished_jobs(jobs, repository, selection.locker, require_same_builder=release)
    if sample_over is not None and len(jobs) > sample_over:
        say(f"This is a sample of {len(jobs)} images, with one of each kind of build.")
        jobs = sample_of(jobs)

    include = [describe_job(job, runners) for job in jobs]
    if as_json:
        print_json(include=include)
    elif lines:
        for job in include:
            click.echo(job["targets"])
    elif len(include) > _MOST_JOBS_ON_GITHUB:
        raise InputError(
            f"GitHub takes {_MOST_JOBS_ON_GITHUB} jobs in a matrix, not {len(include)}. "
            "Use --shard."
        )
    else:
        click.echo(json.dumps({"include": include}))


@command.command("check")
@click.argument("globs", nargs=-1, metavar="[GLOB]...")
@click.option(
    "--only",
    type=click.Choice(["bases", "files"]),
    help="Check only base images, or only locked files.",
)
@selection_options
@json_option
def check_command(
    globs: tuple[str, ...], selection: Selection, only: str | None, as_json: bool
) -> None:
    """Check that base images and locked files still exist.

    It downloads none of them. A GLOB such as 'tf2.*' or '*-scratch' chooses stacks.
    With none, the embedded engine's files are checked too.
    """
    from gpuimg.pipeline.availability import check_availability

    results = check_availability(selection.matrix, selection.flags, selection.locker, globs, only)
    problems = [result for result in results if result.status != "present"]
    if as_json:
        print_json(checked=len(results), problems=problems)
    else:
        for problem in problems:
            click.echo(f"{problem.status}: {problem.name}: {problem.detail}")
            click.echo(f"  Used by {', '.join(problem.used_by)}")
        click.echo(f"{len(results) - len(problems)} of {len(results)} are present.")
    if any(problem.status == "missing" for problem in problems):
        raise SystemExit(CHECK_FAILED)
    if problems:
        raise SystemExit(ServiceError.exit_code)


@command.command("snapshot")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@engine_option
@json_option
def snapshot_command(file: Path, engine_choice: str, as_json: bool) -> None:
    """Note which images are here before a job, for `ci clean`."""
    from gpuimg.engine.images import available_engines
    from gpuimg.pipeline.job_cleanup import take_snapshot

    count = take_snapshot(available_engines(engine_choice), file)
    if as_json:
        print_json(count=count)
    else:
        click.echo(f"Noted {count} image(s) in {file}.")


@command.command("clean")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("names", nargs=-1, metavar="[TARGET]...")
@selection_options
@engine_option
@json_option
def clean_command(file: Path, names: tuple[str, ...], selection: Selection, as_json: bool) -> None:
    """Remove the images and bases that a job has added for its targets.

    What was here when `ci snapshot` wrote FILE stays. With no TARGET, it takes the project's.
    """
    from gpuimg.engine.images import available_engines
    from gpuimg.pipeline.job_cleanup import read_snapshot, remove_new_images

    earlier = read_snapshot(file)
    targets = []
    for name in names or (None,):
        lock_source = choose(selection, name, already_built=True)
        targets.append(lock_source.target)
        if name and (baseless := lock_source.without_base()):  # the build may have fallen back
            targets.append(baseless.target)
    removed = []
    for engine in available_engines(selection.engine_choice):
        removed += remove_new_images(engine, targets, earlier)
    if as_json:
        print_json(removed=removed)
    else:
        click.echo(f"Removed {len(removed)} image(s).")
