"""Web pages that are one file, need no network, and keep the user's text as text."""

import shutil
from importlib import resources
from typing import BinaryIO

import jinja2

from streamfim.query.wording import counted, format_size, printable

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("streamfim.results.pages"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(counted=counted, size=format_size, printable=printable)


def write_page(file: BinaryIO, template: str, data: object, **values: object) -> None:
    """Fill in a template that extends `base.html`. Its script gets `data` as `DATA`."""
    page = _TEMPLATES.get_template(template).render(data=data, **values)
    # A file's name need not be valid Unicode.
    before, tag, after = page.encode(errors="replace").partition(b'<script id="plotly">')
    file.write(before + tag)
    # As text in the template, the library would take 40 MB.
    with (resources.files("plotly") / "package_data" / "plotly.min.js").open("rb") as library:
        shutil.copyfileobj(library, file)
    file.write(after)
