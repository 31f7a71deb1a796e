"""The source is as docs/architecture.md says, and the catalogue lists its findings."""

import ast
import re
import runpy
from collections import Counter

import pytest

from gpuimg.checks.results import FIXES
from gpuimg.diagnose.rulebook import load_rulebook
from gpuimg.findings import CATALOGUE
from support import ROOT

PACKAGE = ROOT / "builder" / "gpuimg"
MODULES = {path: ast.parse(path.read_text()) for path in sorted(PACKAGE.rglob("*.py"))}
_, TABLE_OF_PARTS = (ROOT / "docs/architecture.md").read_text().split("## The parts")
# Its first column, from top to bottom.
ORDER = re.findall(r"^\| `(\w+(?:/|\.py))` \|", TABLE_OF_PARTS, re.MULTILINE)
PARTS = [name.removesuffix("/").removesuffix(".py") for name in ORDER]


def imported_parts(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if re.match(r"gpuimg\.[a-z]", name))


def modules_that_call(*names):
    return {
        str(path.relative_to(PACKAGE))
        for path, tree in MODULES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) in names
        and "payload" not in path.parts
    }


def test_the_table_lists_the_whole_tree():
    entries = [path for path in PACKAGE.iterdir() if not path.name.startswith("__")]
    assert sorted(ORDER) == sorted(
        f"{path.name}/" if path.is_dir() else path.name for path in entries
    )


@pytest.mark.parametrize("part", PARTS)
def test_imports_point_down_the_table(part):
    allowed = PARTS[PARTS.index(part) :] if part != "payload" else []
    for path, tree in MODULES.items():
        if path.relative_to(PACKAGE).parts[0].removesuffix(".py") == part:
            assert set(imported_parts(tree)) <= set(allowed), path


def test_the_table_has_the_layers_in_their_order():
    layers = (
        "cli selection project pipeline run checks image diagnose registry engine locking cache"
    )
    layers = [*layers.split(), "matrix", "payload"]
    assert [part for part in PARTS if part in layers] == layers


def test_the_pipeline_does_not_speak_of_a_projects_file():
    paths = (PACKAGE / "pipeline").glob("*.py")
    assert [path for path in paths if "gpuimg.yaml" in path.read_text()] == []


def test_only_one_function_decides_which_lock_a_command_uses():
    assert modules_that_call("GivenLock", "on_given_lock") == {"selection.py"}
    # A project chooses again if it must do without its base, and a sweep has no names to choose by.
    assert modules_that_call("on_project_lock") == {"selection.py", "project/project_lock.py"}
    assert modules_that_call("StackLock") == {"selection.py", "cli/commands/sweep.py"}


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for tree in MODULES.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_no_two_modules_share_a_name():
    # A command's module has the name of the step that it runs.
    paths = [path for path in MODULES if path.parent.name != "commands" and path.stem[0] != "_"]
    names = Counter(path.name for path in paths)
    assert [name for name, count in names.items() if count > 1] == []


def test_only_one_module_starts_programs():
    assert modules_that_call("subprocess.run", "subprocess.Popen", "subprocess.check_output") == {
        "programs.py"
    }


def test_only_one_module_stores_locks():
    handing_out = {"cli/commands/lock.py", "pipeline/publish.py"}  # to --out, and to a registry
    assert modules_that_call("format_lock") - handing_out == {"locking/store.py"}


def ids_in_source():
    """Yield each text that is given as `id`: as a keyword, an argument or in an assignment."""
    nodes = [node for tree in MODULES.values() for node in ast.walk(tree)]
    positions = {
        node.name: index
        for node in nodes
        if isinstance(node, ast.FunctionDef)
        for index, parameter in enumerate(node.args.args)
        if parameter.arg == "id"
    }
    for node in nodes:
        given = []
        if isinstance(node, ast.Call):
            given = [keyword.value for keyword in node.keywords if keyword.arg == "id"]
            if (index := positions.get(ast.unparse(node.func))) is not None:
                given += node.args[index : index + 1]
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "id":
            given = [node.value]
        for value in given:
            choices = [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]
            yield from (choice.value for choice in choices if isinstance(choice, ast.Constant))


def test_the_catalogue_lists_each_id_once_and_no_other():
    reported = {*ids_in_source(), *FIXES, *(rule.id for rule in load_rulebook().rules)}
    assert sorted(id for causes in CATALOGUE.values() for id in causes) == sorted(reported)


@pytest.mark.parametrize("name", ["commands", "findings"])
def test_a_generated_page_is_up_to_date(name):
    script = runpy.run_path(str(ROOT / f"scripts/update_{name}_page.py"))
    assert script["PAGE"].read_text() == script["page"](), f"run scripts/update_{name}_page.py"


def test_every_link_in_the_docs_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / file if file else page
            assert path.exists(), f"{page}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                anchors = [
                    re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                    for heading in headings
                ]
                assert anchor in anchors, f"{page}: {file}#{anchor}"
