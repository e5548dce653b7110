"""What holds for every call that takes long: the GIL, Ctrl-C, notes and forks."""

import multiprocessing
import os
import signal
import threading
import time
from pathlib import Path

import kernelseer
import pytest
from conftest import OPTIMUM, ROOT
from kernelseer import dbcsr

TRAINING_DATA = sorted(ROOT.glob("training_data/h100_*.csv.gz"))


def threads():
    return len(os.listdir("/proc/self/task"))


@pytest.mark.parametrize("call", [lambda: dbcsr.predict("1..80"), lambda: dbcsr.train(TRAINING_DATA, "never.model")])
def test_ctrl_c_ends_the_call_and_its_work(call):
    """The signal comes from a Python thread, which could not run if the call held the GIL."""
    # A shell starts a job in the background with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    dbcsr.predict("4")
    time.sleep(0.2)
    before = threads()
    threading.Timer(2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        call()
    assert not Path("never.model").exists()
    # The whole of either call takes far longer.
    deadline = time.monotonic() + 10
    while threads() > before:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not Path("never.model").exists()
    assert dbcsr.predict("4").height == 1


def test_notes_and_warnings_reach_the_logger(earlier, caplog):
    caplog.set_level("INFO", "kernelseer")
    kernelseer.Model.train(earlier, sizes=[5])
    assert [(record.levelname, record.message) for record in caplog.records] == [
        ("WARNING", "--size is not used, since every file has its own."),
        ("INFO", f"{earlier[1]}: it names no GPU, so that is taken to be mi250x."),
    ]


def best(files):
    return kernelseer.Model.train(files).best("H100").configuration


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_make_them_too(earlier):
    assert best(earlier) == OPTIMUM
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(best, [earlier]).get(timeout=60) == OPTIMUM
