"""Names on disk that are not UTF-8, in forms that a browser and a shell can take."""

import contextlib
import os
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


def shown_name(path: Path) -> str:
    return "/".join(map(_shown_part, path.parts))


def shell_word(path: Path) -> str:
    text = str(path)
    if not UNDECODED.search(text):
        return shlex.quote(text)
    return "$'" + printable(re.sub(r"['\\]", r"\\\g<0>", text)) + "'"


def _shown_part(name: str) -> str:
    """An archive made on Chinese Windows unpacks with GBK names."""
    if UNDECODED.search(name):
        with contextlib.suppress(UnicodeError):
            return os.fsencode(name).decode("gbk")
    return printable(name)
