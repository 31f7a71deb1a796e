"""What `gpuimg add` makes of gpuimg.yaml."""

import pytest

from gpuimg.errors import InputError
from gpuimg.project.config import find_project
from gpuimg.project.editing import with_packages

HEAD = "# Mine\nversion: 1\ntarget: tf2.6  # for the lab\n"


@pytest.fixture
def add(tmp_path):
    def edited(text, *requirements):
        (tmp_path / "gpuimg.yaml").write_text(HEAD + text)
        return with_packages(find_project(tmp_path), requirements).removeprefix(HEAD)

    return edited


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "\npackages:\n  - tqdm\n"),
        ("install: true", "install: true\n\npackages:\n  - tqdm\n"),
        (
            "packages:\n  - six  # why\n  # - rich\ninstall: true\n",
            "packages:\n  - six  # why\n  - tqdm\n  # - rich\ninstall: true\n",
        ),
        ("packages:\n- six\n", "packages:\n- six\n- tqdm\n"),
        (
            "packages:\n  # - rich\ninstall: true\n",
            "packages:\n  - tqdm\n  # - rich\ninstall: true\n",
        ),
        ("packages: ~  # none\n", "packages:   # none\n  - tqdm\n"),
        ("packages: []\n", "packages: [tqdm]\n"),
        ("packages: [six,]  # é\n", "packages: [six, tqdm,]  # é\n"),
        ("packages:\n  - 'TQDM<4'  # why\n  - six\n", "packages:\n  - tqdm<4  # why\n  - six\n"),
        ("packages: []\ncheck: |\n  true", "packages: [tqdm]\ncheck: |\n  true\n"),
    ],
)
def test_comments_and_layout_stay(add, before, after):
    assert add(before, "tqdm") == after


@pytest.mark.parametrize(
    ("asked", "written"), [("gym[box2d]", "gym[atari,box2d]<1"), ("gym>0.2", "gym[atari]>0.2")]
)
def test_what_a_requirements_file_asked_for_is_kept(add, tmp_path, asked, written):
    (tmp_path / "list.txt").write_text("gym[atari]<1")
    assert add("requirements: [list.txt]\n", asked).endswith(f"  - {written}\n")


def test_a_requirement_stays_one_value(add):
    assert add("packages: [six]", "a[b,c]>=1,<2") == 'packages: [six, "a[b,c]>=1,<2"]\n'
    assert add("", "a; os_name == 'x: #y'").endswith("""  - "a; os_name == 'x: #y'"\n""")


def test_a_package_brings_the_libraries_that_it_loads(add):
    assert (
        add("system: [libsndfile=1]", "librosa")
        == "system: [libsndfile=1, ffmpeg]\n\npackages:\n  - librosa\n"
    )


@pytest.mark.parametrize(
    ("before", "requirement", "message"),
    [
        ("", "numpy 1.16 please", "is not a requirement"),
        ("", "a\nhook: x.sh", "is not a requirement"),
        ("", "./absent", "is a path"),
        ("ignore: [Six]", "six", "under `ignore`"),
        ("ignore: &both [a]\npackages: *both", "six", "as it is laid out"),
    ],
)
def test_what_cannot_be_added_is_refused(add, before, requirement, message):
    with pytest.raises(InputError, match=message):
        add(before, requirement)
