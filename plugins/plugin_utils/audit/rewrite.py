"""Moves imports in source text, keeping its comments, layout, encoding and line endings."""

from __future__ import annotations

import difflib
import io
from collections import defaultdict
from collections.abc import Sequence
from itertools import dropwhile
from typing import Union

import libcst as cst
from libcst import matchers

from ...module_utils.process import Json

_Import = Union[cst.Import, cst.ImportFrom]


def move_imports(source: bytes, moves: Sequence[tuple[Json, Sequence[int]]]) -> bytes:
    """Each move is an import from the file's outline, and the numbers of the functions that it goes into."""
    module = cst.parse_module(source)
    wanted: dict[int, dict[int, Sequence[int]]] = defaultdict(dict)
    for facts, functions in moves:
        wanted[facts["statement"]][facts["alias"]] = functions
    arrivals: dict[int, list[cst.SimpleStatementLine]] = defaultdict(list)
    body: list[cst.SimpleStatementLine | cst.BaseCompoundStatement] = []
    orphans: list[cst.EmptyLine] = []
    number = 0
    for statement in module.body:
        if orphans:
            statement = statement.with_changes(leading_lines=_joined(orphans, statement.leading_lines))
            orphans = []
        if isinstance(statement, cst.SimpleStatementLine):
            kept: list[cst.BaseSmallStatement] = []
            for small in statement.body:
                if isinstance(small, (cst.Import, cst.ImportFrom)):
                    kept += _split(small, statement, wanted[number], arrivals) if number in wanted else [small]
                    number += 1
                else:
                    kept.append(small)
            if not kept:
                orphans = list(statement.leading_lines)
                continue
            if len(kept) < len(statement.body):
                kept[-1] = kept[-1].with_changes(semicolon=cst.MaybeSentinel.DEFAULT)
            statement = statement.with_changes(body=kept)
        body.append(statement)
    if not module.header:  # the file does not start with a gap
        body[0] = body[0].with_changes(
            leading_lines=list(dropwhile(lambda line: not line.comment, body[0].leading_lines))
        )
    footer = [*(line for line in orphans if line.comment), *module.footer]
    return module.with_changes(body=body, footer=footer).visit(_Inserter(arrivals)).bytes


def _joined(above: list[cst.EmptyLine], own: Sequence[cst.EmptyLine]) -> list[cst.EmptyLine]:
    """What stood above a removed import stays, but two gaps do not add up."""
    lines = list(above)
    if own and not own[0].comment:
        while lines and not lines[-1].comment:
            lines.pop()
    return [*lines, *own]


def _split(
    node: _Import,
    line: cst.SimpleStatementLine,
    going: dict[int, Sequence[int]],
    arrivals: dict[int, list[cst.SimpleStatementLine]],
) -> list[_Import]:
    """Adds the aliases that go to `arrivals`, and returns what is left of the statement."""
    assert not isinstance(node.names, cst.ImportStar)
    aliases = list(node.names)
    staying = [alias for index, alias in enumerate(aliases) if index not in going]
    inner = [cst.EmptyLine(comment=cst.ensure_type(c, cst.Comment)) for c in matchers.findall(node, matchers.Comment())]
    for function in sorted({function for functions in going.values() for function in functions}):
        own = [aliases[index] for index, functions in sorted(going.items()) if function in functions]
        moved = cst.SimpleStatementLine([_with_only(node, own)], leading_lines=inner)
        if not staying and len(line.body) == 1:
            moved = moved.with_changes(trailing_whitespace=line.trailing_whitespace)
        arrivals[function].append(moved)
    return [_with_only(node, staying)] if staying else []


def _with_only(node: _Import, aliases: list[cst.ImportAlias]) -> _Import:
    names = [alias.with_changes(comma=cst.MaybeSentinel.DEFAULT) for alias in aliases]
    if isinstance(node, cst.Import):
        return cst.Import(names)
    return cst.ImportFrom(node.module, names, node.relative)


class _Inserter(cst.CSTTransformer):
    def __init__(self, arrivals: dict[int, list[cst.SimpleStatementLine]]) -> None:
        self._arrivals = arrivals
        self._count = 0
        self._open: list[int] = []

    def visit_SimpleStatementLine(self, node: cst.SimpleStatementLine) -> bool:
        return False

    def visit_FunctionDef(self, node: cst.FunctionDef) -> None:
        self._open.append(self._count)
        self._count += 1

    def leave_FunctionDef(self, original_node: cst.FunctionDef, updated_node: cst.FunctionDef) -> cst.FunctionDef:
        imports = self._arrivals.get(self._open.pop())
        if not imports:
            return updated_node
        block = updated_node.body
        if isinstance(block, cst.SimpleStatementSuite):
            block = cst.IndentedBlock([cst.SimpleStatementLine(block.body)], header=block.trailing_whitespace)
        lines = [line for line in block.body if isinstance(line, (cst.SimpleStatementLine, cst.BaseCompoundStatement))]
        docstring = []
        if updated_node.get_docstring() is not None:
            first, *others = cst.ensure_type(lines[0], cst.SimpleStatementLine).body
            docstring = [lines.pop(0).with_changes(body=[first.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)])]
            lines[:0] = [cst.SimpleStatementLine(others)] if others else []
        spaced = lines[0].leading_lines and not lines[0].leading_lines[0].comment
        if not spaced and not matchers.matches(lines[0], _AN_IMPORT):
            lines[0] = lines[0].with_changes(leading_lines=[cst.EmptyLine(indent=False), *lines[0].leading_lines])
        return updated_node.with_changes(body=block.with_changes(body=[*docstring, *imports, *lines]))


_AN_IMPORT = matchers.SimpleStatementLine([matchers.Import() | matchers.ImportFrom()])


def unified_diff(file: str, before: bytes, after: bytes) -> bytes:
    """With no `diff --git` line, git takes the paths from the current folder, wherever that is in the repository."""
    source, target = (f"{side}/{file}{chr(9) * (' ' in file)}".encode(errors="surrogateescape") for side in "ab")
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, source, target)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
