"""What the project says about itself, held against one run of the bundled suites."""

import os
import re

import numpy as np
import onnx
import pytest
from support import ROOT, SWIFTSHADER, Parity, f32, write_case

BACKENDS = ["cpu", "vulkan", "autodiff-cpu", "autodiff-vulkan"]
STORAGES = {
    "i64": "int64=i64",
    "f64": "float64=f64",
    "f16": "float16=f16",
    "u8": "bool=u8",
    "i64-f64": "int64=i64,float64=f64",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    specs = BACKENDS + [f"vulkan-{name}=vulkan:{options}" for name, options in STORAGES.items()]
    words = [f"--backend={spec}" for spec in specs]
    return Parity(tmp_path_factory.mktemp("published"))("run", "--grad", *words)


@pytest.fixture(scope="module")
def on_swiftshader(tmp_path_factory):
    if not os.path.exists(SWIFTSHADER):
        pytest.skip("No Chromium")
    parity, env = Parity(tmp_path_factory.mktemp("second")), {"VK_DRIVER_FILES": SWIFTSHADER}
    return parity("run", "--grad", "--backend=swiftshader=vulkan", env=env)


@pytest.fixture(scope="module")
def random_results(tmp_path_factory):
    """The random ops, and the uses of the host, that the bundled suites lack."""
    folder = tmp_path_factory.mktemp("random")
    model = """g (float[1, 2] x) => (float[2] a, float[2] b, float[1, 2] c, int32[1, 3] d,
                                     string[1] e, string[1] f)
        <string[1] s = {"s"}, int64[1] i = {0}, int64[1, 1] j = {0}> {
        e = ScatterElements <reduction = "add"> (s, i, s)
        f = ScatterND <reduction = "add"> (s, j, s)
        a = RandomNormal <shape = [2]> ()
        b = RandomUniform <shape = [2]> ()
        c = RandomNormalLike (x)
        d = Multinomial <sample_size = 3> (x)
    }"""
    row = f32(0, 0).reshape(1, 2)
    joined = np.array(["ss"], object)
    outputs = [row[0], row[0], row, np.zeros((1, 3), np.int32), joined, joined]
    write_case(folder / "c", model, [row], outputs)
    results = Parity(folder)("run", "c").results
    assert {result["verdict"] for result in results} == {"unverified"}
    return results


def first_column(page, heading):
    """The backticked names in the first column of the table under a heading."""
    section = (ROOT / "docs" / page).read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    cells = [line.split("|")[1] for line in section.splitlines() if line.startswith("|")]
    return {name for cell in cells for name in re.findall("`([^`]+)`", cell)}


def verdicts_of(run, backend):
    return {
        it["case"]: (it["verdict"], it["cause"]) for it in run.results if it["backend"] == backend
    }


def test_swiftshader_gives_the_verdicts_of_the_first_driver(run, on_swiftshader):
    assert "SwiftShader" in on_swiftshader.report["backends"][0]["device"]
    assert verdicts_of(on_swiftshader, "swiftshader") == verdicts_of(run, "vulkan")
    assert on_swiftshader.status == 0


def test_with_64_bits_vulkan_gives_the_verdicts_of_cpu(run):
    assert verdicts_of(run, "vulkan-i64-f64") == verdicts_of(run, "cpu")
    assert run.status == 0


def test_the_published_matrix_is_current(parity, run, on_swiftshader):
    run = parity("merge", run.out, on_swiftshader.out)

    def without_what_depends_on_the_machine(path):
        return path.read_text().split("## Accuracy")[0]

    published = without_what_depends_on_the_machine(ROOT / "reports" / "matrix.md")
    assert without_what_depends_on_the_machine(run.out / "matrix.md") == published, (
        "run ci/publish-matrix"
    )


def test_only_the_documented_ops_work_on_the_host(run, random_results):
    measured = {op for result in run.results + random_results for op in result.get("host_ops", [])}
    assert measured == first_column("contributing/op-choices.md", "Host ops")


def test_every_op_of_the_default_domain_has_a_case(run, random_results):
    ran = {use["op"] for result in run.results + random_results for use in result.get("ops", [])}
    assert {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain} <= ran


@pytest.mark.parametrize("backend", ["autodiff-cpu", "autodiff-vulkan"])
def test_every_differentiable_input_has_a_passing_case_or_a_reason(run, backend):
    differentiable = onnx.defs.OpSchema.DifferentiationCategory.Differentiable
    marked = {
        f"{schema.name}.{formal.name}"
        for schema in onnx.defs.get_all_schemas()
        for formal in schema.inputs
        if formal.differentiation_category == differentiable
    }
    checked = {
        f"{use['op']}.{use['input']}"
        for result in run.results
        if result["backend"] == backend and result["gradient"] == "pass"
        for use in result["gradient_check"].get("checked", [])
    }
    excused = first_column("contributing/testing.md", "Inputs with no passing case")
    assert marked - checked == excused
