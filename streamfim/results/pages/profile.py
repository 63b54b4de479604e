"""Writing a run's profile, as JSON or as a page that draws it."""

import json
from pathlib import Path
from typing import Any

from streamfim.query.output import format_of
from streamfim.runtime.atomic import replacing
from streamfim.runtime.machine import return_freed_memory


def write_profile(profile: dict[str, Any], path: Path) -> None:
    """Write one self-contained page if the suffix is `.html`, and otherwise JSON."""
    with replacing(path) as draft, draft.open("wb") as file:
        if format_of(path) == "html":
            from streamfim.results.pages.page import write_page

            return_freed_memory()  # The page needs room of its own, within the limit.
            write_page(file, "profile.html", profile, profile=profile)
        else:
            file.write(json.dumps(profile, indent=2).encode() + b"\n")
