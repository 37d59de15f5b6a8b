"""Real Airflows, database servers and generated history, shared by the demo, the tests and the benchmarks."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SANDBOX = ROOT / ".sandbox"
