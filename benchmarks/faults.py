"""Kills a clean-up, drops its connection, and fills its archive's disk, each at 50 seeded points."""

from __future__ import annotations

import random
import sys
import tempfile
from pathlib import Path

from harness.faults import KINDS, Trial
from harness.servers import postgres

POINTS = 50


def main() -> int:
    failures = 0
    with postgres() as server, tempfile.TemporaryDirectory() as folder:
        trial = Trial(server, Path(folder))
        for kind in KINDS:
            seeded = random.Random(kind)
            # Batches are sized by the clock, so the very last steps of one run may not occur in another.
            found = {point: trial.run(kind, point) for point in (seeded.uniform(0, 0.95) for _ in range(POINTS))}
            bad = {round(point, 3): wrong for point, wrong in found.items() if wrong}
            print(f"{kind}: {POINTS - len(bad)} of {POINTS} points lost nothing and finished on a rerun", bad or "")
            failures += len(bad)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
