"""Backends that start processes, flood their output, crash and hang."""

import os
import resource
import signal

import pytest
from support import Run
from unruly_support import ENV, UNRULY, living_daemons, start, unruly, wait_until

PANIC = "thread 'main' panicked at src/ops.rs:7:5:\\nindex out of bounds\\n"


@pytest.mark.parametrize("command", ["run", "triage"])
def test_a_backend_that_forks_and_aborts_has_crashed(parity, tmp_path, command):
    case = unruly(tmp_path, "leave_a_daemon(); os.abort()")
    result = parity(command, case, *UNRULY, "--timeout", 20, env=ENV).result
    assert (result["verdict"], result["signal"]) == ("crash", signal.SIGABRT)
    assert not living_daemons(tmp_path)


@pytest.mark.parametrize(("then", "verdict"), [("pass", "pass"), ("hang()", "timeout")])
def test_nothing_that_a_backend_starts_outlives_the_run(parity, tmp_path, then, verdict):
    case = unruly(tmp_path, f"leave_a_daemon(); {then}")
    timeout = 2 if verdict == "timeout" else 60
    assert parity("run", case, *UNRULY, "--timeout", timeout, env=ENV).result["verdict"] == verdict
    assert not living_daemons(tmp_path)


@pytest.mark.parametrize("command", ["run", "triage"])
def test_nor_a_run_whose_whole_group_is_killed(tmp_path, command):
    case = unruly(tmp_path, "leave_a_daemon(); hang()")
    with start(tmp_path, command, case, *UNRULY, start_new_session=True) as process:
        wait_until((tmp_path / "hanging").exists)
        os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: not living_daemons(tmp_path))


def test_a_flood_takes_no_disk_and_hides_neither_end_nor_a_panic(tmp_path):
    fault = f"""print("first words")
        for _ in range(50): print("x" * 1_000_000)
        print("{PANIC}" + "  12: frame\\n" * 5000 + "last words", file=sys.stderr)
        os.abort()"""

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    process = start(
        tmp_path, "run", unruly(tmp_path, fault), *UNRULY, "--out", "out", preexec_fn=small_files
    )
    assert process.wait() == 1
    result = Run(process, tmp_path / "out").result
    assert result["message"] == (
        "killed by signal 6 (Aborted): thread 'main' panicked at src/ops.rs:7:5: "
        "index out of bounds"
    )
    assert result["stderr"].startswith("first words\n")
    assert result["stderr"].endswith("last words\n")
    assert len(result["stderr"]) < 4000
