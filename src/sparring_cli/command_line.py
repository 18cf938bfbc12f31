"""Keeps a password in `--redis` out of the process list."""

import os
import re
import sys
from urllib.parse import unquote

URL = re.compile(r"((?:--redis=)?(?:rediss?|unix)://)(?:([^:/@]*):([^/]*)@)?(.*)", re.DOTALL)
OPTION = re.compile(r"(?<=[?&])password=([^&]*)&?")


def hide_password() -> None:
    """If there is one, start this program again with it in a variable."""
    words = list(sys.orig_argv)
    for place, word in enumerate(words):
        flagged = word.startswith("--redis=") or words[place - 1] == "--redis"
        url = URL.fullmatch(word)
        if not flagged or not url:
            continue
        scheme, user, password, rest = url.groups()
        if password := password or "".join(OPTION.findall(rest)[:1]):
            words[place] = scheme + (f"{user}@" if user else "") + OPTION.sub("", rest)
            os.environ["SPARRING_REDIS_PASSWORD"] = unquote(password).replace("\0", "")
            os.environ.pop("SPARRING_REDIS_PASSWORD_FILE", None)
    if words != sys.orig_argv:
        os.execv(sys.executable, [sys.executable, *words[1:]])
