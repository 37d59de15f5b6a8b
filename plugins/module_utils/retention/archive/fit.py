"""Whether archived rows still fit the live tables."""

from __future__ import annotations

from typing import Iterator

from ...metadata.schema import Schema
from ...process import Json


def differences(schema: Schema, section: Json) -> Iterator[str]:
    name = section["table"]
    if name not in schema:
        yield f"the table {name} is gone"
        return
    table = schema[name]
    for column, kind in zip(section["columns"], section["types"]):
        if column not in table:
            yield f"{name}.{column} is gone"
        elif table.types[column] != kind:
            yield f"{name}.{column} was {kind} and is now {table.types[column]}"
    if section["action"] == "delete":
        for column in sorted((table.required | set(table.key)) - set(section["columns"])):
            yield f"{name}.{column} is new and needs a value"
