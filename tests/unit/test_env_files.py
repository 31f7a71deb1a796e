"""The files of `gpuimg run --env-file`, as people save and type them."""

import pytest

from gpuimg.errors import InputError
from gpuimg.project.run_settings import read_env_file
from gpuimg.run.dotenv_parser import expand_references, parse_entries, referenced_names


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("MINE", "of this machine")
    (tmp_path / "project/.git").mkdir(parents=True)

    def read(text, encoding="utf-8", name="own.env", trust=False):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_env_file(tmp_path / name, tmp_path / "project/below", trust=trust)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("A=two wörds\r\n", "two wörds"),
        ("export A=1", "1"),
        ("# why\n\n A = 1 # so", "1"),
        ('A="quoted # whole"', "quoted # whole"),
        ("A='${MINE}'", "${MINE}"),
        ("A=${MINE}/${ABSENT:-x}", "of this machine/x"),
        ('A="first\nsecond"', "first\nsecond"),
        ("A=pa$$#word=", "pa$$#word="),
        ("A=\nABSENT", ""),
    ],
)
def test_a_value_is_read(read, encoding, text, value):
    assert read(text, encoding).variables == {"A": value}


@pytest.mark.parametrize("line", ['B="hunter2', "B hunter2", "AWS_*", "B=hunter2\0", "B: hunter2"])
def test_a_bad_line_is_named_and_not_shown(read, line):
    with pytest.raises(InputError, match=r"own\.env:3: this is not NAME=VALUE") as refusal:
        read(f"A=1\n\n{line}\n")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("line", ["MINE", "A=${MINE}"])
def test_a_repositorys_file_takes_a_variable_of_this_machine_only_with_trust(read, line):
    with pytest.raises(InputError, match="variable MINE"):
        read(line, name="project/.env")
    trusted = read(line, name="project/.env", trust=True)
    assert list(trusted.variables.values()) == ["of this machine"]


@pytest.mark.parametrize(
    ("text", "is_plain"),
    [("# a\r\nA=1 2\r\nMINE\nABSENT", True), ("A='1'", False), ("export A=1", False)],
)
def test_an_engine_is_given_the_file_itself_only_if_it_reads_the_same(read, text, is_plain):
    assert read(text).is_plain is is_plain
    assert read(text, "utf-8-sig").is_plain is False


def test_the_private_parser_of_python_dotenv_still_gives_what_gpuimg_needs():
    text = "A='1'\n\n\nexport B=\"2\n3\"\nC\n# why\nD E\n"
    found = [
        (entry.name, entry.value, entry.line, entry.is_single_quoted, entry.is_malformed)
        for entry in parse_entries(text)
    ]
    assert found == [
        ("A", "1", 1, True, False),
        ("B", "2\n3", 4, False, False),
        ("C", None, 6, False, False),
        (None, None, 7, False, False),
        (None, None, 8, False, True),
    ]
    assert expand_references("${A}/${B:-b}/$C", {"A": "a", "C": "c"}) == "a/b/$C"
    assert referenced_names("${A}/${B:-b}/$C") == {"A", "B"}
