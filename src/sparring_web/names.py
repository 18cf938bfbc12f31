"""Names on disk that are not UTF-8, in forms that a browser and a shell can take."""

import re
import shlex
from pathlib import Path

from sparring.errors import printable

UNDECODED = re.compile("[\udc80-\udcff]+")  # how Python holds such a name's bytes


def escaped(text: str) -> str:
    r"""With each byte that is not UTF-8 written as `\xd6`.

    `printable` alone takes only names: a model's text may hold other lone surrogates.
    """
    return UNDECODED.sub(lambda found: printable(found[0]), text)


def shell_word(path: Path) -> str:
    text = str(path)
    if not UNDECODED.search(text):
        return shlex.quote(text)
    return "$'" + printable(re.sub(r"['\\]", r"\\\g<0>", text)) + "'"
