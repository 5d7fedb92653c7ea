"""Runs the code in the README, the manual and the docstrings."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import linregc
import matplotlib
import pytest
from processes import python

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [module.name for module in pkgutil.walk_packages(linregc.__path__, "linregc.")]
COMPILERS = {"c": ["cc", "-std=c99"], "cpp": ["c++", "-std=c++17"]}
OPTIONS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page):
    """Each fenced block's language and text."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def _scratch_folder_and_no_screen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("Agg")
    yield
    importlib.import_module("matplotlib.pyplot").close("all")


def run_session(code, names, page):
    """Returns the names that the session leaves."""
    test = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
    result = doctest.DocTestRunner(optionflags=OPTIONS).run(test, clear_globs=False)
    assert result.attempted > 0
    assert result.failed == 0
    return test.globs


def build_and_run(code, language):
    if sys.platform == "win32":
        pytest.skip("uses a Unix compiler's flags")
    include = Path(python("-m", "linregc", "--includedir").stdout.strip())
    lib = include.with_name("lib")
    Path(f"main.{language}").write_text(code)
    flags = [f"-I{include}", f"-L{lib}", f"-Wl,-rpath,{lib}", "-llinregc", "-lm"]
    subprocess.run([*COMPILERS[language], f"main.{language}", "-o", "main", *flags], check=True)
    printed = subprocess.run(["./main"], check=True, capture_output=True, text=True).stdout
    assert printed.strip() == re.search(r"Prints: (.*)", code)[1]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_a_pages_code_runs_and_prints_what_it_shows(page):
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        elif language == "pycon":
            names = run_session(code, names, page)
        elif language in COMPILERS:
            build_and_run(code, language)
        else:  # the README's two commands, which run these tests
            assert (language, page.name) == ("sh", "README.md")


def test_the_docstrings_examples_hold():
    modules = map(importlib.import_module, ["linregc", *MODULES])
    results = [doctest.testmod(module, optionflags=OPTIONS) for module in modules]
    sources = Path(linregc.__file__).parent.rglob("*.py")
    written = sum(source.read_text(encoding="utf-8").count(">>> ") for source in sources)
    assert sum(result.attempted for result in results) == written > 0
    assert not any(result.failed for result in results)


def test_the_reference_names_everything_public():
    for module in (linregc, linregc.sklearn, linregc.plot, linregc.dask):
        page = {linregc.sklearn: "scikit-learn.md", linregc.plot: "plots.md"}.get(module, "api.md")
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        assert [name for name in module.__all__ if not re.search(rf"\b{name}\b", text)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_within_the_project_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
