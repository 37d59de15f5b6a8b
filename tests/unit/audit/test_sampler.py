"""A long call into C shuts the sampling thread out, and its time must still land on its own line."""

import os
import time

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.probes.sampler import Sampler
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.probes.stacks import UserCode

WAIT = "time.sleep(0.2)"
PYTHON = "for _ in range(2_000_000): pass"
C = "started = time.thread_time(); sum(range(20_000_000)); worked = time.thread_time() - started"


def sampled(*lines):
    names = {"time": time}
    sampler = Sampler(UserCode("/dags"))
    exec(compile("\n".join(lines), "/dags/a.py", "exec"), names)
    return {lines[line["chain"][0][1] - 1]: line["seconds"] for line in sampler.stop()["lines"]}, names["worked"]


@pytest.mark.parametrize("lines", [(WAIT, C, PYTHON), (PYTHON, C, WAIT)], ids=["after", "before"])
def test_a_call_into_c_next_to_a_wait_keeps_its_time(lines):
    seconds, worked = sampled(*lines)
    assert seconds[C] > worked / 2
    assert seconds[WAIT] > 0.1


def test_a_call_into_c_that_starts_while_the_clock_is_read_keeps_its_time(monkeypatch):
    monkeypatch.setattr(os, "pread", lambda *_: time.sleep(0.05) or b"0 0")
    seconds, worked = sampled(PYTHON, C, PYTHON)
    assert seconds[C] > worked / 2
