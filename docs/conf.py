"""One site from spec/ and docs/. The source folder is the repository's root: see `make docs`."""

import logging
import sys
from pathlib import Path

import mmaspec

sys.path.insert(0, str(Path(__file__).parent / "_ext"))
# The theme turns on logging for everyone, and the pages mark what is assumed themselves.
logging.getLogger("mmaspec").setLevel(logging.WARNING)

project = "mmaspec"
release = mmaspec.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx_copybutton", "spec_pages"]
root_doc = "docs/index"
include_patterns = ["docs/**.md", "spec/**.md"]
exclude_patterns = [".*", "build", "docs/_build", "spec/architectures/_template.md"]
templates_path = ["_templates"]

myst_enable_extensions = ["colon_fence", "dollarmath"]
myst_heading_anchors = 3
smartquotes_action = "q"  # --flag keeps both of its hyphens
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_mock_imports = ["torch"]
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

copybutton_prompt_text = r"\$ |>>> |\.\.\. "
copybutton_prompt_is_regexp = True
copybutton_line_continuation_character = "\\"
copybutton_exclude = ".linenos, .go"  # A command is copied without its prompt and its output.

html_theme = "furo"
html_title = project
html_math_renderer = "mathml"
html_static_path = ["_static"]
html_css_files = ["spec.css"]
html_js_files = [(name, {"defer": "defer"}) for name in ("copying.js", "fitting.js")]
html_additional_pages = {"index": "redirect.html"}
html_copy_source = False
html_show_copyright = False
html_show_search_summary = False  # It fetches each page, which a browser refuses for local files.
html_show_sphinx = False
html_use_index = False
