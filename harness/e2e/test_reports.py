"""The forms of a report, other than the page in a browser."""

import csv
import json
import os
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from jsonschema import Draft202012Validator
from markdown_it import MarkdownIt
from report_support import BACKEND, FOLDER, NEG, NODE, OP, run_awkward_names
from support import PROGRAM, ROOT, Parity, f32, i64, write_case
from test_triage import FAULTY, with_fault

SCHEMA = json.loads((ROOT / "docs" / "report.schema.json").read_text())
SHOWN_ID = "s/" + FOLDER.replace("\x1b", "\\x1b").replace("\n", "\\x0a")
FORMS = [
    "annotations.txt",
    "junit.xml",
    "matrix.csv",
    "matrix.md",
    "report.html",
    "report.json",
    "summary.md",
]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return run_awkward_names(Parity(tmp_path_factory.mktemp("awkward")))


def matrix_rows(run):
    with open(run.out / "matrix.csv", newline="") as file:
        return list(csv.DictReader(file, strict=True))


def closed(schema):
    """The schema, with every field that it does not describe an error."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return {key: closed(value) for key, value in schema.items()} | extra


def test_the_schema_describes_real_reports_of_every_verdict(parity, tmp_path, awkward):
    def one_node(op):
        text = NEG.replace("Neg", op)
        return write_case(tmp_path / op, text, [f32(1, 2, 3)], [f32(np.nan, 0, 0)])

    (one_node("Abs") / "model.onnx").write_text("broken")
    one_node("RandomUniformLike")
    runs = [
        awkward,
        parity("run", "Abs", "RandomUniformLike", "onnx/node/test_string_concat"),
        parity("run", "models/add_int", "--backend-option=vulkan.poison=0", "--strict-dtypes"),
        parity("run", one_node("Sin"), *FAULTY, env=with_fault("Sin(a)")),
        parity("run", one_node("Cos"), *FAULTY, env=with_fault("Cos(a)")),
        parity("run", one_node("Tan"), *FAULTY, "--timeout", 3, env=with_fault("Tan(a)")),
        parity("triage", one_node("Neg"), *FAULTY, env=with_fault("Neg(a)")),
    ]
    runs.append(parity("merge", runs[3].out, runs[5].out))
    Draft202012Validator.check_schema(SCHEMA)
    validator = Draft202012Validator(closed(SCHEMA))
    for run in runs:
        validator.validate(run.report)
    verdicts = {result["verdict"] for run in runs for result in run.results}
    assert verdicts == set(SCHEMA["$defs"]["verdict"]["enum"])
    for change in ({"verdict": "fine"}, {"node": {"name": "n"}}, {"undescribed": 1}):
        assert not validator.is_valid({"schema": 1, "results": [awkward.results[0] | change]})


def test_every_form_is_a_function_of_report_json(tmp_path, awkward):
    # Annotations name files from the working folder.
    Parity(awkward.out.parent)("merge", awkward.out / "report.json", "--out", tmp_path)
    assert sorted(path.name for path in awkward.out.iterdir()) == FORMS
    for name in FORMS:
        assert (tmp_path / name).read_bytes() == (awkward.out / name).read_bytes(), name


@pytest.mark.parametrize("name", ["matrix.md", "summary.md"])
def test_names_stay_text_in_markdown(awkward, name):
    html = MarkdownIt("commonmark").enable("table").render((awkward.out / name).read_text())
    page = ElementTree.fromstring(f"<body>{html}</body>")
    assert not {"a", "b", "i", "img", "script", "em"} & {element.tag for element in page.iter()}
    assert len(page.findall("h1")) == 1
    assert [SHOWN_ID, BACKEND, f"rtol 0.01, atol 1e-07: {NODE}"] in [
        [cell.text for cell in row] for row in page.iter("tr")
    ]


def test_names_stay_text_in_junit_and_on_the_terminal(awkward):
    suite = ElementTree.parse(awkward.out / "junit.xml").find("testsuite")
    assert suite.get("name") == BACKEND
    assert suite.find("testcase[failure]").get("name") == SHOWN_ID
    assert NODE in suite.find("testcase/failure").text
    assert SHOWN_ID in awkward.stdout
    assert "\x1b" not in awkward.stdout + awkward.stderr


def test_no_csv_cell_is_a_formula(awkward):
    rows = matrix_rows(awkward)
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
    states = {(row["op"], row["backend"]): row["state"] for row in rows if row["type"] == "all"}
    assert states[f"'{OP}", f"'{BACKEND}"] == "unsupported"


def test_a_printed_command_repeats_its_result(awkward, tmp_path):
    command = next(
        line.split("again: ", 1)[1]
        for line in awkward.stdout.splitlines()
        if "again: " in line and "touch" in line and BACKEND in line
    )
    env = {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    assert subprocess.run(["bash", "-c", command], cwd=tmp_path, env=env).returncode == 1
    assert [path.name for path in tmp_path.iterdir()] == ["reports"]
    (again,) = json.loads((tmp_path / "reports/latest/report.json").read_text())["results"]
    for field in ("case", "backend", "verdict", "cause", "node", "tolerance"):
        assert again[field] == awkward.results[0][field]


def test_host_passes_and_unverified_results_are_not_plain_passes(parity, tmp_path):
    size = "g (float[3] x) => (int64[1] y) { y = Shape(x) }"
    write_case(tmp_path / "s" / "shape", size, [f32(1, 2, 3)], [i64(3)])
    noise = NEG.replace("Neg", "RandomUniformLike")
    write_case(tmp_path / "s" / "noise", noise, [f32(1, 2, 3)], [f32(1, 2, 3)])
    run = parity("run", "s", "--backend", "cpu")
    matrix = (run.out / "matrix.md").read_text()
    states = {row["op"]: row["state"] for row in matrix_rows(run)}
    for op, text in {
        "Shape": "host 1/1",
        "RandomUniformLike": "unverified",
        "Add": "untested",
    }.items():
        assert f"| {op} | {text} |" in matrix
        assert states[op] == text.split()[0]
    assert "| cpu | 1 | 1 | 0 | 0 | 1 |" in (run.out / "summary.md").read_text()
    noise, shape = ElementTree.parse(run.out / "junit.xml").iter("testcase")
    assert noise.find("skipped").get("message").startswith("unverified")
    assert "on the host" in shape.find("system-out").text


def test_a_refusal_is_listed_under_its_type_and_opset(parity):
    run = parity("run", "onnx/node/test_bitcast_float64_to_int64", "--backend", "vulkan")
    rows = [row for row in matrix_rows(run) if row["state"] == "unsupported"]
    assert [(row["op"], row["type"], row["opset"]) for row in rows] == [
        ("BitCast", "all", "all"),
        ("BitCast", "float64", "26"),
    ]
