"""Pages as templates: `{{ module.function(...) }}` stands for the Markdown that it returns."""

from importlib import import_module
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from sphinx.application import Sphinx

from mmaspec.architectures import all_architectures
from spec_pages import markup

GENERATORS = (
    *("architectures", "changes", "differences", "disputes", "evidence", "formats", "gpus"),
    *("layouts", "reference", "rules", "source", "sparsity", "theorems", "units"),
    *("verdicts", "witnesses", "worked"),
)
TEMPLATES = ("spec/", "docs/index", "docs/reference/commands", "docs/reference/api")
UNTESTED = f"[{markup.badge('untested', 'warm')}](/spec/evidence.md#untested-parts)"
"""The mark on a part of a rule that no hardware result tests."""


def expand(text: str, **names: object) -> str:
    """Fill in a template. It sees each generator module under its own name, and `untested`."""
    modules = {name: import_module(f"spec_pages.{name}") for name in GENERATORS}
    environment = Environment(undefined=StrictUndefined, keep_trailing_newline=True)
    return environment.from_string(text).render(modules | names, untested=UNTESTED)


def expand_page(app: Sphinx, docname: str, source: list[str]) -> None:
    """Fill in a page as Sphinx reads it. It sees its own text as `page`."""
    if docname.startswith(TEMPLATES):
        source[0] = expand(source[0], page=source[0])


def write_architecture_pages(app: Sphinx) -> None:
    """Write a page for each architecture, so that a new one needs none of its own."""
    folder = Path(app.srcdir, "spec", "architectures")
    template = (folder / "_template.md").read_text(encoding="utf-8")
    for old in {*folder.glob("*.md")} - {folder / "_template.md", folder / "index.md"}:
        old.unlink()
    for arch in all_architectures():
        page = folder / f"{markup.slug(arch.name)}.md"
        page.write_text(expand(template, arch=arch), encoding="utf-8")
