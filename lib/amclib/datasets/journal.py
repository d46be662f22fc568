"""Labels in a file of JSON lines that only grows, so that a kill can cost at most the line that was being written."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from amclib.errors import InputError

FORMAT_VERSION = 1
USER, MODEL = "user", "model"


class Entry(NamedTuple):
    label: str
    by: str
    """USER, or MODEL for a proposal that wasn't changed."""
    reviewed: bool = True
    """False for a proposal that was accepted unseen."""


Changes = Mapping[str, Entry | None]
"""By the example's key. None takes a label back."""


def journal_beside(path: Path) -> Path:
    return path / "labels.jsonl" if path.is_dir() else path.with_name(path.name + ".labels.jsonl")


def read_journal(path: Path) -> dict[str, Entry | None]:
    entries: dict[str, Entry | None] = {}
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        try:
            document = json.loads(line)
        except (ValueError, RecursionError) as error:
            if line.strip().endswith(b"]]}") or not b'{"'.startswith(line.strip()[:2]):
                raise InputError(f"{path}: line {number} is not JSON. Mend or delete that line") from error
            continue  # blank, or cut short by a kill
        try:
            if document["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path}: its format is version {document['format_version']}, which needs a newer gr-amc"
                )
            for key, *given in document["labels"]:
                entries[key] = Entry(str(given[0]), *given[1:]) if given else None
        except (TypeError, KeyError) as error:
            raise InputError(f"{path}: line {number} holds no labels. Mend or delete that line") from error
    return entries


def append_to_journal(path: Path, changes: Changes) -> None:
    rows = [[key, *(entry or ())] for key, entry in changes.items()]
    line = json.dumps({"format_version": FORMAT_VERSION, "labels": rows})
    with path.open("ab") as file:
        file.write(b"\n" * bool(file.tell()) + line.encode())  # the break comes first, in case the last line was cut
        file.flush()
        os.fsync(file.fileno())
