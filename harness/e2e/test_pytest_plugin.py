"""`onnx_parity.suite`, in a user's own pytest project."""

import json
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support import PROGRAM, ROOT, SUB, environment, f32, write_case

ODD = "a[1] *é\x1b"
SIZE = {"ratio": 778, "largest": 7}
KNOWN = {"verdict": "mismatch", "cause": "value", "error": SIZE, "reason": "It is known."}


class Project:
    def __init__(self, folder):
        self.folder = folder
        for name, y in {"right": 2, "known": 9, "mended": 2, "wrong": 9, ODD: 2}.items():
            write_case(folder / "cases" / name, SUB, [f32(3, 3), f32(1, 1)], [f32(y, y)])
        self.list_known("known", "mended")
        self.describe('"cases", backend="cpu", known_failures="known"')
        logger = folder / "program"
        logger.write_text(f'#!/bin/sh\necho "$1" >>calls\nexec {shlex.quote(str(PROGRAM))} "$@"\n')
        logger.chmod(0o755)

    def list_known(self, *names, **fields):
        entries = [{"case": f"cases/{name}", **KNOWN, **fields} for name in names]
        (self.folder / "known").mkdir(exist_ok=True)
        (self.folder / "known/cpu.json").write_text(
            json.dumps({"schema": 1, "known_failures": entries})
        )

    def describe(self, arguments):
        text = f"import onnx_parity\ntest_cases = onnx_parity.suite({arguments})\n"
        (self.folder / "test_it.py").write_text(text)

    def pytest(self, *options):
        """Gives each test's outcome, by the name of its case."""
        (self.folder / "calls").write_text("")
        words = ["-p", "onnx_parity.pytest_plugin", "--junitxml=it.xml", "--basetemp=tmp"]
        self.last = subprocess.run(
            [sys.executable, "-B", "-m", "pytest", *words, *options],
            cwd=self.folder,
            env=environment(
                PYTHONPATH=str(ROOT / "python"), ONNX_PARITY_PROGRAM=str(self.folder / "program")
            ),
            capture_output=True,
            text=True,
        )
        self.runs = (self.folder / "calls").read_text().split().count("run")
        return {
            case.get("name").partition("/")[2][:-1]: "+".join(
                it.get("type", it.tag) for it in case if it.tag != "properties"
            )
            for case in ElementTree.parse(self.folder / "it.xml").iter("testcase")
        }


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=["alone", "xdist"])
def test_each_case_is_a_test_and_the_program_runs_once(project, options):
    assert sorted(project.pytest(*options).values()) == [
        "",
        "",
        "failure",
        "failure",
        "pytest.xfail",
    ]
    assert (project.last.returncode, project.runs) == (1, 1)
    for words in ("FAIL  cases/wrong  cpu  value", "got 2, want 9", "[XPASS(strict)]", "Report: "):
        assert words in project.last.stdout
    assert project.last.stdout.count("onnx-parity's reports are in") == 1

    assert project.pytest("--lf", *options) == {"mended": "failure", "wrong": "failure"}
    assert project.runs == 1


def test_only_the_chosen_cases_run(project):
    assert list(project.pytest("-k", "right or a[1]").values()) == ["", ""]
    (report,) = project.folder.glob("tmp/*/report.json")
    ran = [result["case"] for result in json.loads(report.read_text())["results"]]
    assert (project.last.returncode, ran) == (0, [f"cases/{ODD}", "cases/right"])


def test_a_known_failure_covers_only_its_own_kind(project):
    project.list_known("known", cause="shape")
    assert project.pytest("-k", "known") == {"known": "failure"}


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=["alone", "xdist"])
def test_a_stale_entry_fails_the_session(project, options):
    project.list_known("gone")
    project.pytest("-k", "right", *options)
    assert project.last.returncode == 1
    assert "cpu.json lists cases/gone, and there is no such case" in project.last.stdout


def test_an_unverified_case_is_no_pass(project):
    project.describe('"onnx/node/test_bernoulli", backend="cpu"')
    assert project.pytest() == {"node/test_bernoulli": "pytest.skip"}


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ('"csaes", backend="cpu"', 2, 'Did you mean "cases"?'),
        ('"cases", backend="cup"', 1, 'Did you mean "cpu"?'),
    ],
)
def test_a_run_that_cannot_start_is_an_error(project, arguments, status, words):
    project.describe(arguments)
    assert set(project.pytest().values()) == {"error"}
    assert (project.last.returncode, project.runs <= 1) == (status, True)
    assert words in project.last.stdout


def test_suites_that_share_a_folder_keep_their_own_results(project):
    # The slow test holds one worker back until both suites have run.
    (project.folder / "test_it.py").write_text("""
import time, onnx_parity
def test_slow(): time.sleep(3)
test_cases = onnx_parity.suite("cases", backend="cpu", out="same")
class TestLoosely:
    test_cases = onnx_parity.suite("cases", backend="cpu", out="same", atol=100)
""")
    project.pytest("-n2")
    assert "2 failed, 9 passed" in project.last.stdout
