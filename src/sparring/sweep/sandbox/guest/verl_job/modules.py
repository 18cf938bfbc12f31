"""Imports the job's own modules, whose folders the sandbox may not list."""

import importlib.machinery
import importlib.util
import sys
from collections.abc import Mapping
from types import ModuleType


class _Finder:
    def __init__(self, files: Mapping[str, str | None]) -> None:
        self._files = files

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in self._files:
            return None
        if file := self._files[name]:
            return importlib.util.spec_from_file_location(name, file)
        return importlib.machinery.ModuleSpec(name, None, is_package=True)


def find_in(files: Mapping[str, str], fallbacks: Mapping[str, str | None]) -> None:
    """The `files` come before installed modules, and the `fallbacks` after them."""
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _Finder(files))
    sys.meta_path.append(_Finder(fallbacks))


def from_file(file: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location("job_code", file)
    if not spec or not spec.loader:
        raise ImportError(f"{file} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
