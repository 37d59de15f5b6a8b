"""What one round of parsing costs."""

from __future__ import annotations

import zlib
from typing import Collection, Mapping, NamedTuple

from ..install.install import Install
from ..probes.parse import list_dag_files, parse_dag_files
from ..process import Json

# CPU seconds that the services spend on a file beyond what the probe sees, mostly to compare it with the database.
# By major release, from benchmarks/tuning.py.
_OVERHEAD = {2: 0.07, 3: 0.12}
SAMPLE_SECONDS = 120


class Workload(NamedTuple):
    files: int
    cpu_seconds: float


def cost_of(install: Install, parsed: Json) -> float:
    return float(parsed["cpu_seconds"]) + _OVERHEAD[min(install.catalog.version[0], 3)]


def parse(install: Install, required: Collection[str], optional: Collection[str] = ()) -> dict[str, Json]:
    """Parses the required files, and as fair a sample of the others as there is time for."""
    sample = sorted(set(optional) - set(required), key=lambda file: zlib.crc32(ascii(file).encode()))
    if not required and not sample:
        return {}
    answer = parse_dag_files(install, files=[*sorted(required), *sample], budget=SAMPLE_SECONDS)
    late = [file for file in answer["pending"] if file in required]
    results = answer["files"] + (parse_dag_files(install, files=late)["files"] if late else [])
    return {each["file"]: each for each in results}


def workload_of(install: Install, files: Collection[str], parsed: Mapping[str, Json]) -> Workload:
    costs = [cost_of(install, parsed[file]) for file in files if file in parsed]
    return Workload(len(files), round(sum(costs) * len(files) / max(len(costs), 1), 2))


def given_or_measured(install: Install, given: Json | None) -> Workload:
    if given:
        return Workload(int(given["files"]), float(given["cpu_seconds"]))
    listed = list_dag_files(install)
    return workload_of(install, listed, parse(install, (), listed))
