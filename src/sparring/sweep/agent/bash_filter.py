"""The text filter that training applies to commands. It is for fidelity, not for security."""

import re
import shlex

SHELL_RULES = {
    "a lone &": re.compile(r"(?:^|[^&])&(?:[^&]|$)"),
    "a backtick": re.compile("`"),
    "process substitution": re.compile(r"[<>]\("),
    "a parent folder": re.compile(r"(?:^|[^\w.-])\.\.(?:/|$)"),
}
PYTHON_WORDS = (
    *("subprocess", "os.system", "os.popen", "rm -"),
    *("shutil", "rmtree", "rmdir", "removedirs", "remove(", "unlink", "send2trash"),
    *("eval(", "exec(", "compile(", "__import__"),
    *("socket", "urllib", "requests", "httpx"),
)
LITERAL = re.compile(r"'([^']*)'|\"([^\"]*)\"")
ROOTED = re.compile(r"['\"]/[^'\"]*['\"]")
HERE_DOCUMENT = re.compile(r"\s*python3?\s+<<\s*(?P<quote>['\"]?)(?P<end>\w+)(?P=quote)\s*\n")


def shell_violation(text: str) -> str | None:
    return next((name for name, rule in SHELL_RULES.items() if rule.search(text)), None)


def python_violation(code: str) -> str | None:
    literals = (single or double for single, double in LITERAL.findall(code))
    if any(".." in re.split(r"[/\\]", literal) for literal in literals):
        return "a parent folder"
    if rooted := ROOTED.search(code):
        return f"the absolute path {rooted[0]:.80}"
    return next((repr(word) for word in PYTHON_WORDS if word in code.lower()), None)


def here_document(command: str) -> str | None:
    """The code of `python << END`, which training runs without a shell's expansions."""
    if opening := HERE_DOCUMENT.match(command):
        code, _, last = command[opening.end() :].rstrip().rpartition("\n")
        return code if last == opening["end"] else None
    return None


def code_argument(command: str) -> str | None:
    """The code of a command that begins `python -c`."""
    try:
        words = shlex.split(command) if re.match(r"\s*python3?\s", command) else []
    except ValueError:
        return None
    for word, following in zip(words, [*words[1:], None], strict=False):
        if word.startswith("-c"):
            return word[2:] or following
    return None
