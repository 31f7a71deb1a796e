"""Writes gpuimg.yaml for a person to read and edit."""

import re
from collections.abc import Iterator, Sequence

from gpuimg.matrix.stack import Stack
from gpuimg.matrix.values import at_least
from gpuimg.project.config import PROJECT_VERSION
from gpuimg.project.editing import as_scalar
from gpuimg.project.init.declarations import Item
from gpuimg.project.init.detection import Detection
from gpuimg.project.init.index_settings import KeptIndexes
from gpuimg.project.init.target import Choice
from gpuimg.project.package_tables import read_table


def draft_project(detection: Detection, choice: Choice, base_image: str | None = None) -> str:
    return "\n".join(_lines(detection, choice, base_image)) + "\n"


def _lines(detection: Detection, choice: Choice, base_image: str | None) -> Iterator[str]:
    needs = detection.needs
    python = f" and Python {detection.python}" if detection.python else ""
    yield f"# The code was written for TensorFlow {detection.tensorflow}{python}. After an edit, run `gpuimg build`."
    yield f"version: {PROJECT_VERSION}"
    yield _line("target:", Item(choice.name, "`gpuimg list` shows the others"))
    if base_image:
        yield _line("base_image:", Item(base_image, "in place of NVIDIA's; needs --trust"))
    packages = needs.packages
    if choice.compat:
        yield _line(
            "compat:", Item(choice.compat, "no TensorFlow of the code's own kind runs on this GPU")
        )
    if choice.oldest:
        why = "the oldest that this TensorFlow takes"
        yield _line("python:", Item(choice.oldest.python, why))
        others = [item for item in packages if not re.match(r"numpy(?![\w.-])", item.text)]
        packages = [
            Item(f"numpy=={choice.oldest.numpy}.*", f"{why}, in place of any other"),
            *others,
        ]
    yield _line("date:", Item(str(detection.date), "packages with no pin resolve as of this day"))
    yield from _section("requirements", [Item(file, "") for file in needs.requirements])
    yield from _section("packages", packages, needs.left_out)
    yield from _section("ignore", needs.ignore)
    yield from _sources(needs.sources)
    yield from _section("system", [*needs.system, *_compilers(detection, choice.stack)])
    if needs.install:
        yield ""
        yield _line("install:", Item("true", f"the project itself: {needs.install}"))
    if needs.check:
        yield from (
            "",
            "# The project's own proof, run after each build. Shorten it to one training step, and switch it on.",
        )
        yield _line("# check:", needs.check)
    yield from ("", "# run:", "#   mounts:", "#     - /path/to/dataset:/data:ro")


def _sources(kept: KeptIndexes) -> Iterator[str]:
    yield from _section("indexes", kept.indexes)
    yield from _section("find_links", kept.find_links)
    if kept.by_package:
        yield from ("", "package_indexes:")
        yield from (_line(f"  {as_scalar(name)}:", item) for name, item in kept.by_package.items())
    if kept.replaces_pypi:
        yield from (
            "",
            _line(
                "pypi:",
                Item("false", f"{kept.replaces_pypi} takes packages from its own sources alone"),
            ),
        )


def _compilers(detection: Detection, stack: Stack) -> list[Item]:
    if detection.native.compiler is None or stack.brings_nvcc:
        return []
    version = next(
        row["gcc"] for row in read_table("compilers") if at_least(stack.cuda, row["cuda"])
    )
    return [
        Item(f"{name}={version}", f"compiles at {detection.native.compiler}")
        for name in ("gcc", "gxx")
    ]


def _section(key: str, items: Sequence[Item], switched_off: Sequence[Item] = ()) -> Iterator[str]:
    if items or switched_off:
        yield from ("", f"{key}:")
        yield from (_line("  -", item) for item in items)
        yield from (_line("  # -", item) for item in switched_off)


def _line(start: str, item: Item) -> str:
    """Text from a repository stays one value, or one comment."""
    value = as_scalar(item.text)
    comment = "".join(character if character.isprintable() else "?" for character in item.why)
    return f"{start} {value}  # {comment}" if comment else f"{start} {value}"
