"""A bare classical model's seeded inputs reach far enough for a fault anywhere in it to show."""

import numpy as np
import onnx
import pytest
from external_support import needs_onnxruntime
from ml_support import forest, ml_model, ml_node, type_of
from onnx import helper

pytestmark = needs_onnxruntime

LEAVES = 64
CITIES = ["Oslo", "Lima", "Pune", "Suva"]

# ONNX Runtime, on the model with one entry of one attribute changed.
TAMPERING_BACKEND = """
import onnxruntime

class Prepared:
    def __init__(self, model):
        self.names = [port.name for port in model.graph.input]
        self.session = onnxruntime.InferenceSession(model.SerializeToString())

    def run(self, inputs):
        return self.session.run(None, dict(zip(self.names, inputs)))

def prepare(model, device):
    for node in model.graph.node:
        for attribute in node.attribute:
            for name, position, value in eval(node.doc_string or "[]"):
                if attribute.name == name:
                    (attribute.floats or attribute.ints or attribute.strings)[position] = value
    return Prepared(model)
"""


def staircase(prefix, feature=0, step=1.0):
    """One tree that sorts a feature into LEAVES steps, from 1000 up."""
    trees = forest(prefix, 1, 6, lambda rng, _: {0: rng.random()})
    for node in range(LEAVES - 1):
        level = (node + 1).bit_length() - 1
        middle = (2 * (node + 1 - 2**level) + 1) * (LEAVES >> (level + 1))
        trees["nodes_values"][node] = 1000 + step * middle
    trees["nodes_featureids"][:] = feature
    return trees


def rows_of(dtype, width=1):
    return type_of(np.zeros((1, width), dtype), "N")


def one_tree():
    node = ml_node("TreeEnsembleRegressor", ["x"], ["y"], n_targets=1, **staircase("target"))
    return ml_model([node], {"x": rows_of(np.float32)}, ["y"])


def pipeline():
    """The tree reads a scaled number, which lies behind the columns of two encoders."""
    classes = {"classlabels_strings": ["no", "yes"]}
    nodes = [
        ml_node("OneHotEncoder", ["city"], ["hot"], cats_strings=CITIES),
        helper.make_node("Flatten", ["hot"], ["cities"]),
        ml_node(
            "LabelEncoder", ["code"], ["rate"], keys_int64s=[404, 90210], values_floats=[1.0, 2.0]
        ),
        ml_node(
            "Imputer", ["x"], ["full"], imputed_value_floats=[7.0], replaced_value_float=np.nan
        ),
        ml_node("Scaler", ["full"], ["scaled"], offset=[5.0], scale=[-100.0]),
        helper.make_node("Concat", ["cities", "rate", "scaled"], ["all"], axis=1),
        ml_node(
            "TreeEnsembleClassifier", ["all"], ["label", "p"], **staircase("class", 5), **classes
        ),
        ml_node("ZipMap", ["p"], ["chances"], **classes),
        ml_node("LinearRegressor", ["all"], ["y"], coefficients=[1.0, 2.0, 3.0, 4.0, 5.0, 0.001]),
    ]
    inputs = {"city": rows_of(object), "code": rows_of(np.int64), "x": rows_of(np.float32)}
    model = ml_model(nodes, inputs, ["label", "chances", "y"])
    # As LightGBM's exporter declares it, whatever the batch.
    model.graph.output[0].type.CopyFrom(type_of(np.array(["no"])))
    return model


def from_a_map():
    nodes = [
        ml_node("DictVectorizer", ["x"], ["row"], string_vocabulary=CITIES),
        ml_node("LinearRegressor", ["row"], ["y"], coefficients=[1.0, 2.0, 3.0, 4.0]),
    ]
    return ml_model(nodes, {"x": type_of({"": np.float32(0)})}, ["y"])


def save(folder, name, model, node=0, *changes):
    model.graph.node[node].doc_string = repr(changes)
    onnx.save(model, folder / f"{name}.onnx")
    return folder / f"{name}.onnx"


@pytest.fixture
def tampering(tmp_path):
    (tmp_path / "tampering.py").write_text(TAMPERING_BACKEND)
    return "--backend", "t=python:tampering"


def test_right_backends_pass(parity, tmp_path, tampering):
    paths = [save(tmp_path, make.__name__, make()) for make in (one_tree, pipeline, from_a_map)]
    backends = "--backend", "cpu", "--backend", "vulkan", *tampering
    run = parity("run", *paths, "--reference", "onnxruntime", *backends)
    assert [result["verdict"] for result in run.results] == ["pass"] * 9, run.stdout


def test_a_fault_in_any_leaf_or_category_shows(parity, tmp_path, tampering):
    faults = [(one_tree, 0, ("target_weights", leaf, 2.0)) for leaf in range(LEAVES)]
    faults += [(pipeline, 6, ("class_weights", leaf, 0.001)) for leaf in range(0, LEAVES, 9)]
    faults += [(pipeline, 0, ("cats_strings", i, b"Rome")) for i in range(len(CITIES))]
    faults += [
        (pipeline, 2, ("keys_int64s", 1, 90211)),
        (pipeline, 3, ("imputed_value_floats", 0, 8.0)),
        (from_a_map, 0, ("string_vocabulary", 1, b"Rome")),
        (one_tree, 0, *(("nodes_modes", node, b"BRANCH_LT") for node in range(LEAVES - 1))),
    ]
    paths = [save(tmp_path, f"m{i}", make(), *fault) for i, (make, *fault) in enumerate(faults)]
    run = parity("run", *paths, *tampering)
    assert [r["case"] for r in run.results if r["verdict"] != "mismatch"] == []


@pytest.mark.parametrize(
    ("node", "change"), [(6, ("class_weights", 9, 0.001)), (7, ("classlabels_strings", 0, b"nay"))]
)
def test_triage_names_the_node_and_writes_a_case(parity, tmp_path, tampering, node, change):
    path = save(tmp_path, "m", pipeline(), node, change)
    found = parity("triage", path, *tampering, "--reference", "onnxruntime").result
    assert found["node"]["op"] == f"ai.onnx.ml.{pipeline().graph.node[node].op_type}"
    run = parity("run", found["repro"], "--backend", "cpu", *tampering)
    assert [result["verdict"] for result in run.results] == ["pass", "mismatch"]


def scaled_forest():
    """Its trees repeat a few splits, as boosted trees do, and it gives a map for each row."""
    trees = forest("class", 20, 3, lambda rng, tree: {tree % 3: rng.normal()})
    labels = {"classlabels_int64s": [0, 1, 2]}
    nodes = [
        ml_node("Scaler", ["x"], ["z"], offset=[0.3] * 4, scale=[1.7] * 4),
        ml_node(
            "TreeEnsembleClassifier", ["z"], ["y", "p"], post_transform="SOFTMAX", **trees, **labels
        ),
        ml_node("ZipMap", ["p"], ["maps"], **labels),
    ]
    return ml_model(nodes, {"x": rows_of(np.float32, 4)}, ["maps"])


def test_no_seeded_value_lies_on_a_split_behind_a_scaler(parity, tmp_path):
    onnx.save(scaled_forest(), tmp_path / "m.onnx")
    result = parity("run", "m.onnx", "--backend", "onnxruntime").result
    assert (result["verdict"], result.get("warnings")) == ("pass", None)


@pytest.mark.parametrize("on_splits", [6, 100])
def test_given_rows_on_splits_are_judged_on_the_backend_s_own_features(parity, tmp_path, on_splits):
    onnx.save(scaled_forest(), tmp_path / "m.onnx")
    rng = np.random.default_rng(0)
    scaled = rng.uniform(-2, 2, (100, 4))
    scaled[:on_splits] = rng.integers(-3, 4, (on_splits, 4)) / 2
    np.save(tmp_path / "x.npy", (scaled / 1.7 + 0.3).astype(np.float32))
    result = parity("run", "m.onnx", "--backend", "onnxruntime", "--input", "x=x.npy").result
    assert (result["verdict"], result.get("warnings")) == ("pass", None)
