import fcntl
import multiprocessing
import os
import signal

import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.errors import ToolkitError
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.retention.logs.crew import Crew
from harness.servers import wait_until


def test_a_process_that_dies_is_a_failure_and_no_hang():
    crew = Crew(2, lambda number: 6 // number if number else os._exit(1))
    assert crew.do(3) == 2
    with pytest.raises(ToolkitError, match="has died"):
        crew.do(0)
    crew.dismiss()


def test_no_process_keeps_our_lock_after_we_are_killed(tmp_path):
    def hold_and_die():
        with open(tmp_path / "lock", "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            Crew(4, abs).do(1)
            os.kill(os.getpid(), signal.SIGKILL)

    def is_free():
        with open(tmp_path / "lock") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True

    victim = multiprocessing.get_context("fork").Process(target=hold_and_die)
    victim.start()
    wait_until(lambda: victim.exitcode == -signal.SIGKILL and is_free(), 10, "the lock")
