"""How the pages name an architecture: always beside a product that a reader may know."""

from mmaspec.units.catalog import architecture
from spec_pages.markup import slug

BEST_KNOWN = (
    *("RTX 4090", "RTX 5090", "B200", "Jetson Thor", "MI100", "MI250X", "MI300X", "MI355X"),
    *("RX 7900", "RX 9070"),
)
"""Products that stand for their architecture. For any other, its first product does."""


def product(name: str) -> str:
    """An architecture's best-known product."""
    products = architecture(name).products.split(", ")
    return next((one for one in BEST_KNOWN if one in products), products[0])


def title(name: str) -> str:
    """An architecture's name, and that product's."""
    return f"{name} ({product(name)})"


def page(name: str) -> str:
    """The address of an architecture's page."""
    return f"/spec/architectures/{slug(name)}.md"


def link(name: str) -> str:
    """A link to that page."""
    return f"[{title(name).replace(' ', '&nbsp;')}]({page(name)})"
