"""Compiled kernels on disk. An entry that cannot be read or written is compiled again."""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import logging
import os
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

DIGEST_BYTES = hashlib.sha256().digest_size

log = logging.getLogger(__name__)


class KernelCache(NullCache):  # type: ignore[misc]
    """One kernel's entries: a file for each signature, which begins with its own SHA-256.

    Numba's own cache will not do. It watches only the kernel's file, so it runs the old code of
    what that calls. It loads damaged machine code. And two processes that compile at once can
    leave one's index pointing at the other's signature.
    """

    def __init__(self, module: str, name: str) -> None:
        self._name = f"{module}.{name}"
        self._source = _source_digest(module)  # now, since the files may change while we run

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's cache refreshes the whole context, which imports its compiler and SciPy and takes
        # a second. Code that is already compiled needs only the runtime's symbols.
        rtsys.initialize(context)
        try:
            entry = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        digest, payload = entry[:DIGEST_BYTES], entry[DIGEST_BYTES:]
        if hashlib.sha256(payload).digest() != digest:
            return None
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        path, payload = self._path(signature, compiled.codegen), dumps(compiled._reduce())
        partial = path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(hashlib.sha256(payload).digest() + payload)
            partial.replace(path)
        except OSError as error:
            _warn_once(error.strerror)
            with contextlib.suppress(OSError):
                partial.unlink()

    def _path(self, signature: Any, codegen: Any) -> Path:
        build = numba.__version__, sys.version, numba.config.BOUNDSCHECK, codegen.magic_tuple()
        key = hashlib.sha256(repr((signature, build, self._source)).encode())
        return cache_folder() / f"{self._name}-{key.hexdigest()[:24]}.kernel"


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(numba.config.CACHE_DIR or Path(home, "sparring"))


@functools.cache
def _warn_once(cause: str) -> None:
    log.warning(
        "cannot keep compiled code in %s (%s), so each start compiles it again; "
        "set NUMBA_CACHE_DIR to a folder that can be written",
        cache_folder(),
        cause,
    )


@functools.cache
def _source_digest(module: str) -> str:
    """Of the module and all that it imports from its own package or from Sparring, however
    indirectly: the kernels that it calls and the constants that it reads are compiled into it."""
    packages, reached = {module.partition(".")[0], "sparring"}, [module]
    for name in reached:
        imported = {found for found in _imports(name) if found.partition(".")[0] in packages}
        reached += sorted(imported.difference(reached))
    return hashlib.sha256(b"".join(map(_source, reached))).hexdigest()


@functools.cache
def _imports(module: str) -> set[str]:
    """The modules that its top-level import statements name."""
    names = set()
    for statement in ast.parse(_source(module)).body:
        if isinstance(statement, ast.Import):
            names |= {alias.name for alias in statement.names}
        elif isinstance(statement, ast.ImportFrom):
            relative = "." * statement.level + (statement.module or "")
            base = importlib.util.resolve_name(relative, sys.modules[module].__package__)
            names |= {base, *(f"{base}.{alias.name}" for alias in statement.names)}
    return names & sys.modules.keys()


@functools.cache
def _source(module: str) -> bytes:
    file = getattr(sys.modules[module], "__file__", None) or ""
    return Path(file).read_bytes() if file.endswith(".py") else b""
