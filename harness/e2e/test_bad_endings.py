"""Runs that are stopped, that share a folder, or that cannot write."""

import json
import os
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import f32, write_case
from unruly_support import ENV, UNRULY, neg_case, start, unruly, wait_until


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


@pytest.mark.parametrize("command", ["run", "triage"])
@pytest.mark.parametrize("stop", [signal.SIGHUP, signal.SIGKILL, signal.SIGTERM])
def test_the_last_green_report_does_not_outlive_a_stopped_run(parity, tmp_path, command, stop):
    case = unruly(tmp_path, "hang()")
    assert parity("run", case, "--backend", "cpu", "--out", "out").status == 0
    with start(tmp_path, command, case, *UNRULY, "--out", "out") as process:
        wait_until((tmp_path / "hanging").exists)
        process.send_signal(stop)
    assert process.returncode == -stop
    assert not report_in(tmp_path / "out")["complete"]
    assert "<error" in (tmp_path / "out/junit.xml").read_text()
    assert parity("merge", "out").status == 2


def test_a_stopped_run_leaves_the_known_failures_alone(tmp_path):
    unruly(tmp_path, "inputs[0][0] == 1 and hang()")
    write_case(
        tmp_path / "suite/a", "g (float[1] x) => (float[1] y) { y = Abs(x) }", [f32(2)], [f32(2)]
    )
    options = ["--jobs", 1, "--expected", "known", "--update-expected", "--out", "out"]
    with start(tmp_path, "run", "suite", *UNRULY, *options) as process:
        wait_until((tmp_path / "hanging").exists)
        process.terminate()
    assert [r["verdict"] for r in report_in(tmp_path / "out")["results"]] == ["mismatch"]
    assert not list(tmp_path.glob("known/*"))


def test_runs_into_one_folder_leave_no_mix_and_lose_no_known_failure(parity, tmp_path):
    names = [f"case{i}x" for i in range(12)]
    for name in names:
        write_case(
            tmp_path / "s" / name,
            "g (float[1] x) => (float[1] y) { y = Foo(x) }",
            [f32(1)],
            [f32(1)],
        )
    options = ["--backend", "cpu", "--out", "out", "--expected", "known", "--update-expected"]
    with ThreadPoolExecutor(len(names)) as pool:
        runs = pool.map(lambda name: parity("run", f"s/{name}", *options), names)
    assert {run.status for run in runs} == {0}
    texts = [
        (tmp_path / "out" / file).read_text()
        for file in ("report.json", "junit.xml", "report.html")
    ]
    assert len({name for name in names for text in texts if name in text}) == 1
    assert len(json.loads((tmp_path / "known/cpu.json").read_text())["known_failures"]) == len(
        names
    )


@pytest.mark.parametrize(
    "options", [["--out", "/proc"], ["--out", "out", "--expected", "/proc", "--update-expected"]]
)
def test_a_folder_that_cannot_be_written_is_found_first(parity, tmp_path, options):
    run = parity("run", unruly(tmp_path, "open('ran', 'w')"), *UNRULY, *options, env=ENV)
    assert run.status == 2
    assert "cannot write /proc/" in run.stderr
    assert not (tmp_path / "ran").exists()


def test_a_file_size_limit_gets_a_message_and_leaves_nothing(tmp_path):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    words = ["run", neg_case(tmp_path / "c"), "--backend", "cpu", "--out", "out"]
    process = start(tmp_path, *words, stderr=subprocess.PIPE, preexec_fn=small_files)
    assert b"File too large" in process.communicate()[1]
    assert process.returncode == 2
    assert not list((tmp_path / "out").iterdir())


def test_a_closed_pipe_costs_no_report(tmp_path):
    read, write = os.pipe()
    os.close(read)
    words = ["run", neg_case(tmp_path / "c"), "--backend", "cpu", "--out", "out"]
    assert start(tmp_path, *words, stdout=write, stderr=write).wait() == 0
    assert report_in(tmp_path / "out")["complete"]


@pytest.mark.parametrize(("fault", "words"), [("hang()", "timeout"), ("os.abort()", "signal 6")])
def test_bench_outlives_a_backend(parity, tmp_path, fault, words):
    run = parity(
        "bench", unruly(tmp_path, fault), *UNRULY, "--backend", "cpu", "--timeout", 2, env=ENV
    )
    assert run.status == 1
    _, failed, timed = run.stdout.splitlines()
    assert words in failed
    assert "  cpu (" in timed


@pytest.mark.parametrize("command", ["run", "triage"])
def test_a_long_run_says_which_node_it_is_at(tmp_path, command):
    endless = """g (float[1] x) => (float[1] y) <bool go = {1}> {
        a = Neg (x)
        y = Loop <body = b (int64 i, bool c, float[1] v) => (bool d, float[1] w) {
            d = Identity (c)
            w = Neg (v)
        }> ("", go, a)
    }"""
    case = write_case(tmp_path / "endless", endless, [f32(1)], [f32(1)])
    with start(tmp_path, command, case, "--backend", "cpu", stderr=subprocess.PIPE) as process:
        line = process.stderr.readline()
        process.kill()
    assert line.endswith(b"cpu  node 2 of 2 (Loop)\n")
