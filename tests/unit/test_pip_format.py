"""The internals of pip-requirements-parser still give what gpuimg takes from them."""

import pytest

from gpuimg.project.pip_format import (
    PipFormatError,
    PipLine,
    numbered_lines,
    parse_line,
    parse_requirement,
)


def test_lines_keep_their_numbers_and_lose_their_comments():
    text = "# first\n\nsix  # why\nnumpy \\\n>=1.16\nscipy\n"
    assert list(numbered_lines(text)) == [(3, "six"), (4, "numpy >=1.16"), (6, "scipy")]


def test_every_option_that_gpuimg_reads_is_found():
    line = (
        "six==1.12 --hash=sha256:00 -e lib -i https://a.example --extra-index-url https://b.example"
        " -f wheels --no-index -r more.txt -c pins.txt"
    )
    assert parse_line(line) == PipLine(
        requirement="six==1.12",
        hashes=["sha256:00"],
        editables=["lib"],
        index_urls=["https://a.example"],
        extra_index_urls=["https://b.example"],
        find_links=["wheels"],
        no_index=True,
        requirement_files=["more.txt"],
        constraint_files=["pins.txt"],
    )


def test_a_plain_line_names_no_index():
    line = parse_line("six")
    assert (line.index_urls, line.extra_index_urls, line.find_links) == ([], [], [])
    assert not line.no_index


def test_a_requirement_is_taken_apart():
    found = parse_requirement("Requests[socks]>=2 ; os_name == 'posix'")
    assert (found.name, str(found.specifier), found.extras) == ("Requests", ">=2", {"socks"})
    assert (str(found.marker), found.location) == ('os_name == "posix"', None)


@pytest.mark.parametrize(
    ("text", "editable", "name", "location"),
    [
        ("lib @ https://example.org/a.zip", False, "lib", "https://example.org/a.zip"),
        ("./libs/ops", False, None, "./libs/ops"),
        ("git+https://example.org/a#egg=lib", True, "lib", "git+https://example.org/a#egg=lib"),
    ],
)
def test_a_location_stays_as_written(text, editable, name, location):
    found = parse_requirement(text, editable=editable)
    assert (found.name, found.location) == (name, location)


@pytest.mark.parametrize(
    ("parse", "text"),
    [(parse_line, "--frobnicate"), (parse_line, "-r 'open"), (parse_requirement, "numpy=1.16")],
)
def test_what_pip_refuses_raises_one_error(parse, text):
    with pytest.raises(PipFormatError):
        parse(text)
