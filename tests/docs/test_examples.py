"""Every example in the site and the README gives the output that it shows."""

import re
import shutil
from pathlib import Path

import pytest

from mmaspec.architectures import all_architectures
from page_examples import fences, run_page
from spec_pages.markup import slug

ROOT = Path(__file__).resolve().parents[2]
GENERATED = {ROOT / f"spec/architectures/{slug(arch.name)}.md" for arch in all_architectures()}
"""They exist only after `make docs`. tests/browser runs their commands."""
PAGES = [
    page.relative_to(ROOT).as_posix()
    for pattern in ("README.md", "docs/**/*.md", "spec/**/*.md")
    for page in sorted(ROOT.glob(pattern))
    if "_build" not in page.parts
    and page not in GENERATED
    and any(fences(page.read_text(encoding="utf-8")))
]
OPTIONAL_PACKAGES = ("torch", "mmasim", "dask", "safetensors", "matplotlib")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES)
def test_page(page):
    markdown = (ROOT / page).read_text(encoding="utf-8")
    code = "\n".join(fence.text for fence in fences(markdown))
    for package in OPTIONAL_PACKAGES:
        if re.search(rf"^>>> (import|from) .*\b{package}\b", code, flags=re.MULTILINE):
            pytest.importorskip(package)
    if "$ iverilog" in code and not shutil.which("iverilog"):
        pytest.skip("Icarus Verilog is not installed")
    if failures := run_page(markdown, page):
        pytest.fail("\n".join(failures), pytrace=False)


@pytest.mark.parametrize(
    "markdown",
    [
        "```pycon\n>>> 1 + 1\n3\n```",
        "```pycon\nprint(1)\n```",
        "````{note}\n```pycon\n>>> 1 + 1\n3\n```\n````",
        "```console\n$ mmaspec --version\nmmaspec none\n```",
        "```console\n$ mmaspec --version\n```",
        "```console\n$ mmaspec no-such-command\n...\n```",
        "```console\n$ no-such-program\n```",
        "```console\nmmaspec --version\n```",
        "```python\nimport mmaspec\n```",
    ],
)
def test_a_wrong_or_unchecked_example_fails(markdown):
    assert len(run_page(markdown, "page.md")) == 1


def test_examples_share_a_folder_and_a_namespace():
    markdown = (
        "<!-- file: note.txt -->\n```text\nseven\n```\n"
        "```pycon\n>>> from pathlib import Path\n>>> word = Path('note.txt').read_text()\n```\n"
        "```pycon\n>>> Path('copy.txt').write_text(word.upper())\n6\n```\n"
        "<!-- not run: it fails -->\n```pycon\n>>> 1 / 0\n```\n"
        "```console\n$ cat \\\n    copy.txt\nSEVEN\n$ mmaspec --version\nmmaspec ...\n```\n"
    )
    assert run_page(markdown, "page.md") == []
    assert Path("copy.txt").read_text() == "SEVEN\n"
