"""The Sphinx extension that generates the site's tables and drawings from the product itself."""

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from spec_pages import finder, mathml, reference, templating


def setup(app: Sphinx) -> ExtensionMetadata:
    """Sphinx calls this."""
    mathml.register(app)
    finder.register(app)
    app.connect("builder-inited", templating.write_architecture_pages)
    app.connect("source-read", templating.expand_page)
    app.connect("autodoc-process-signature", reference.shorten_signature)
    return {"parallel_read_safe": True}
