"""A digest of the code behind an entry point, to tell whether results still come from that code.

It covers what the entry point reaches by name in its own package, and in modules beside that.
Comments, layout, and definitions that it does not use, such as another plug-in, are left out.
"""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import site
from collections.abc import Iterator
from pathlib import Path


@functools.cache  # a process goes on with the code that it first imported
def code_digest(group: str, name: str) -> str:
    """Empty if there is no such entry point, or it has no source."""
    point = next(iter(importlib.metadata.entry_points(group=group, name=name)), None)
    if not point:
        return ""
    statements = [s for tree in _modules(point.module).values() for s in tree.body]
    used, kept = set((point.attr or "").split(".")), list[ast.stmt]()
    while reached := [s for s in statements if _is_reached(s, used)]:
        statements = [statement for statement in statements if statement not in reached]
        kept += reached
        used.update(word for statement in reached for word in _words(statement))
    # An import counts by the names that are used, so that adding another to it changes nothing.
    parts = sorted(part for statement in kept for part in _parts(statement, used))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16] if parts else ""


def _modules(start: str) -> dict[Path, ast.Module]:
    package = start.partition(".")[0]
    spec = importlib.util.find_spec(package)
    if not spec:
        return {}
    root = Path(next(iter(spec.submodule_search_locations or ()), spec.origin or "")).parent
    is_shared = str(root) in (*site.getsitepackages(), site.getusersitepackages())
    trees, names = dict[Path, ast.Module](), [start]
    for name in names:
        parts = name.split(".")
        if parts[0] == "sparring" or (is_shared and parts[0] != package):
            continue
        base = root.joinpath(*parts)
        for path in (base / "__init__.py", base.with_suffix(".py")):
            if path not in trees and path.is_file():
                trees[path] = ast.parse(path.read_bytes())
                parent = name if path.stem == "__init__" else name.rpartition(".")[0]
                names += _imported(trees[path], parent)
    return trees


def _imported(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names)


def _is_reached(statement: ast.stmt, used: set[str]) -> bool:
    bound = _bound(statement)
    return not bound or not bound.isdisjoint(used)


def _bound(statement: ast.stmt) -> set[str]:
    """The names that it only defines. Empty for a statement that may do more."""
    match statement:
        case ast.FunctionDef() | ast.ClassDef() if not statement.decorator_list:
            return {statement.name}
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            return set() if any(isinstance(n, ast.Call) for n in ast.walk(statement)) else {name}
        case ast.Import() | ast.ImportFrom():
            return {_local_name(alias) for alias in statement.names}
    return set()


def _words(statement: ast.stmt) -> Iterator[str]:
    """Whatever it may refer to another statement by."""
    for node in ast.walk(statement):
        match node:
            case ast.Name(word) | ast.Attribute(attr=word) | ast.Constant(str(word)):
                yield word
            case ast.alias(word, str()):
                yield word


def _parts(statement: ast.stmt, used: set[str]) -> list[str]:
    match statement:
        case ast.Import() | ast.ImportFrom():
            source = getattr(statement, "module", "")
            return [f"{source} {ast.unparse(a)}" for a in statement.names if _local_name(a) in used]
        case ast.Expr(ast.Constant()):  # a docstring
            return []
    return [ast.unparse(statement)]


def _local_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]
