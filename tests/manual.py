"""The commands that the manual shows."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def grpcurl_examples(page):
    """Each one's arguments, as typed."""
    text = (DOCS / f"{page}.md").read_text().replace("\\\n", "")
    return re.findall(r"^grpcurl (-.*)$", text, re.MULTILINE)
