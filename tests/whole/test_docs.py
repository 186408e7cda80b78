"""The documentation's examples run, and its links lead somewhere."""

import ast
import contextlib
import re
import shlex

import pytest

import ranvier
from serving import ROOT, Server
from tables import command

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


def test_the_readme_runs_from_top_to_bottom(clone, capsys):
    lines = "".join(blocks(PAGES[0], "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("ranvier ")]
    with contextlib.ExitStack() as stack:
        for _, name, *arguments in commands:
            if name == "serve":
                server = stack.enter_context(Server(*arguments))
            else:
                command(name, *arguments, check=True)
        code = "".join(blocks(PAGES[0], "python"))
        exec(code.replace("localhost:8001", server.grpc), {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*# (.*)", code)


@pytest.mark.parametrize("page", PAGES[2:], ids=lambda page: page.name)
def test_python_snippets_compile_and_those_on_the_examples_run(page, clone):
    scope = {"ranvier": ranvier}
    for code in blocks(page, "python"):
        compiled = compile(code, page.name, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if '"examples/' in code and "localhost" not in code:
            exec(compiled, scope)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
