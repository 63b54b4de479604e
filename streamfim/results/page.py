"""Web pages that are one file, need no network, and keep the user's text as text."""

import jinja2
from plotly.offline import get_plotlyjs

from streamfim.query.wording import counted, format_size, printable

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("streamfim.results", "pages"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(counted=counted, size=format_size, printable=printable)


def render_page(template: str, data: object, **values: object) -> bytes:
    """Fill in a template of `pages/` that extends `base.html`. Its script gets `data` as `DATA`."""
    page = _TEMPLATES.get_template(template).render(data=data, plotly=get_plotlyjs(), **values)
    return page.encode(errors="replace")  # A file's name need not be valid Unicode.
