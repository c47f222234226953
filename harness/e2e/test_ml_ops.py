"""The ops of ai.onnx.ml, against outputs on which ONNX Runtime and a second source agree."""

import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from ml_support import MODES, forest, ml_model, ml_node, type_of
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from support import f32, i64

RNG = np.random.default_rng(0)
TYPES = [np.float32, np.float64, np.int64, np.int32]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
PLUGIN_ALONE = "its Python interface takes no such map, so only the test of its plugin asks it"
WORDS = ["eel", "cat", "dog", "bee"]


@dataclass
class Case:
    op: str
    inputs: list[Any]
    attributes: dict[str, Any] = field(default_factory=dict)
    # The second source, where ONNX's evaluator lacks the op or departs from its text.
    formula: list[Any] | None = None
    version: int = 3
    # Where ONNX Runtime cannot be a source, and why. docs/ops.md lists these.
    excuse: str = ""

    def model(self):
        names = {f"x{i}": type_of(value) for i, value in enumerate(self.inputs)}
        outputs = ["y", "z"] if self.op.endswith("Classifier") else ["y"]
        node = ml_node(self.op, list(names), outputs, **self.attributes)
        return ml_model([node], names, outputs, self.version)


def normal(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def text(*words):
    return np.array(words, object)


def samples(dtype=np.float32, with_nan=False):
    """Many lie exactly on a split."""
    x = RNG.integers(-5, 6, (24, 4)) / (2 if np.dtype(dtype).kind == "f" else 1)
    return (np.where(RNG.random(x.shape) < 0.15, np.nan, x) if with_nan else x).astype(dtype)


def labels(count, ints_name, is_text):
    return {"classlabels_strings": WORDS[:count]} if is_text else {ints_name: [7, -2, 5, 3][:count]}


def tree_cases():
    def regressor(x, targets=2, options=None, version=3, **more):
        def votes(rng, _):
            return {target: rng.normal() for target in range(targets)}

        trees = forest("target", 5, 3, votes, **options or {})
        return Case(
            "TreeEnsembleRegressor", [x], trees | {"n_targets": targets} | more, None, version
        )

    for function, targets in itertools.product(["SUM", "AVERAGE", "MIN", "MAX"], [1, 3]):
        yield regressor(
            samples(), targets, aggregate_function=function, base_values=normal(targets)
        )
    for mode in MODES[:5]:
        yield regressor(samples(with_nan=True), options={"modes": [mode]})
    yield regressor(samples(), options={"modes": MODES, "shuffles": True}, version=1)
    yield regressor(samples(np.float64))

    stump = forest("target", 1, 1, lambda rng, _: {0: rng.normal()}, features=1)
    weights = stump.pop("target_weights")
    del stump["nodes_values"]
    wide = {
        "nodes_values": [1 + 1e-3 + 1e-9, 0, 0],
        "target_weights": weights,
        "base_values": [2.0],
    }
    stump |= {f"{k}_as_tensor": numpy_helper.from_array(np.array(v)) for k, v in wide.items()}
    x = np.array([[1], [1.01]])
    yield Case("TreeEnsembleRegressor", [x], stump | {"n_targets": 1}, [f32(*weights + 2)[:, None]])

    def classifier(x, count, votes, is_text=False, **more):
        trees = forest("class", 6, 3, votes) | labels(count, "classlabels_int64s", is_text)
        return Case("TreeEnsembleClassifier", [x], trees | more)

    for transform, is_text in itertools.product(TRANSFORMS, [False, True]):
        yield classifier(
            samples(with_nan=True),
            3,
            lambda rng, tree: {tree % 3: rng.normal()},
            is_text,
            post_transform=transform,
            base_values=normal(3),
        )
    for dtype in TYPES:
        yield classifier(samples(dtype), 4, lambda rng, _: dict(enumerate(rng.random(4))))
    for is_text in (False, True):
        yield classifier(samples(), 2, lambda rng, _: {0: rng.random() / 6}, is_text)
        yield classifier(
            samples(),
            2,
            lambda rng, _: {0: rng.normal()},
            is_text,
            post_transform="LOGISTIC",
            base_values=[0.3],
        )
    for version in (3, 5):
        both = classifier(samples(), 2, lambda rng, _: dict(enumerate(rng.random(2))))
        both.version, both.excuse = version, "it gives label 1, and refuses opset 5"
        yield both

    # Both runtimes add the first base value to such votes, and neither uses the second.
    two_bases = Case("TreeEnsembleClassifier", [f32(-9, 9)[:, None]])
    two_bases.attributes = forest("class", 1, 1, lambda *_: {0: 0.0}, features=1) | {
        "class_weights": [-2.0, 1.0],
        "base_values": [0.25, 0.5],
        "classlabels_int64s": [0, 1],
    }
    two_bases.formula = [i64(0, 1), f32(1.75, -1.75, -1.25, 1.25).reshape(2, 2)]
    two_bases.excuse = "it gives the sum as the first score, and 0 as the second"
    yield two_bases

    margin = Case("TreeEnsembleClassifier", [f32(-9, 9)[:, None]])
    margin.attributes = forest("class", 1, 1, lambda *_: {0: 0.0}, features=1) | {
        "class_weights": [-0.5, 0.25],
        "classlabels_int64s": [7, 5],
    }
    margin.formula = [i64(7, 5), f32(0.5, -0.5, -0.25, 0.25).reshape(2, 2)]
    yield margin


def linear_cases():
    for dtype, (transform, is_text) in zip(
        TYPES, zip(TRANSFORMS, [0, 1, 0, 1], strict=True), strict=True
    ):
        weights = {"coefficients": normal(12), "intercepts": normal(3), "post_transform": transform}
        yield Case(
            "LinearClassifier",
            [samples(dtype)],
            weights | labels(3, "classlabels_ints", is_text) | {"multi_class": 1},
        )
    weights = {"coefficients": normal(4), "intercepts": normal(1), "post_transform": "LOGISTIC"}
    yield Case("LinearClassifier", [samples()], weights | labels(2, "classlabels_ints", False))
    for targets in (1, 3):
        weights = {"coefficients": normal(4 * targets), "intercepts": normal(targets)}
        yield Case("LinearRegressor", [samples()], weights | {"targets": targets})
    x, w = samples(), normal(2, 4)
    yield Case("LinearRegressor", [x], {"coefficients": w.ravel(), "targets": 2}, [x @ w.T])
    yield Case("LinearRegressor", [x[0]], {"coefficients": w[0]}, [x[:1] @ w[:1].T])
    squashed = {"coefficients": w[0], "post_transform": "LOGISTIC"}
    yield Case(
        "LinearRegressor",
        [x],
        squashed,
        [1 / (1 + np.exp(-x @ w[:1].T))],
        excuse="it skips the transform of one target",
    )
    chances = f32(0.691462461, 0.841344746, 0.022750132)[:, None]
    probit = {"coefficients": [1.0], "post_transform": "PROBIT"}
    yield Case(
        "LinearRegressor",
        [chances],
        probit,
        [f32(0.5, 1, -2)[:, None]],
        excuse="its PROBIT is good to three digits",
    )


def coupled(chances):
    """Wu, Lin and Weng's second method, with the stopping rule of LIBSVM."""
    k = len(chances)
    q = np.diag((chances**2).sum(0)) - chances * chances.T
    p = np.full(k, 1 / k)
    while np.abs(q @ p - p @ q @ p).max() >= 0.005 / k:
        for t in range(k):
            p[t] += (p @ q @ p - q[t] @ p) / q[t, t]
            p /= p.sum()
    return p


def with_probabilities(case, count):
    """ONNX's evaluator gives the decisions, and gets their coupling wrong."""
    label, decisions = ReferenceEvaluator(case.model()).run(None, {"x0": case.inputs[0]})
    upper = np.triu_indices(count, 1)
    a, b = -np.abs(normal(len(upper[0]))), normal(len(upper[0]))
    rows = []
    for row in decisions[:, -len(a) :]:
        chances = np.zeros((count, count))
        chances[upper] = 1 / (1 + np.exp(a * row + b))
        chances.T[upper] = 1 - chances[upper]
        rows.append(coupled(chances))
    more = {"prob_a": a, "prob_b": b}
    return Case(case.op, case.inputs, case.attributes | more, [label, np.array(rows, np.float32)])


def support_vector_cases():
    for kind in ("LINEAR", "POLY", "RBF", "SIGMOID"):
        kernel = {"kernel_type": kind, "kernel_params": [0.125, 0.5, 3.0]}
        vectors = kernel | {"support_vectors": normal(20), "coefficients": normal(5), "rho": [0.25]}
        yield Case("SVMRegressor", [samples()], vectors | {"n_supports": 5})
        yield Case("SVMRegressor", [samples()], vectors | {"n_supports": 5, "one_class": 1})
        for count in (2, 3, 4):
            sizes = [2, 3, 1, 2][:count]
            attributes = (
                kernel
                | labels(count, "classlabels_ints", count == 3)
                | {
                    "vectors_per_class": sizes,
                    "support_vectors": normal(4 * sum(sizes)),
                    "coefficients": normal((count - 1) * sum(sizes)) / 2,
                    "rho": normal(count * (count - 1) // 2),
                }
            )
            case = Case("SVMClassifier", [samples()], attributes)
            yield case
            yield with_probabilities(case, count)
    plain = {"rho": [0.25], "kernel_params": [0.0] * 3}
    yield Case("SVMRegressor", [samples()], plain | {"coefficients": normal(4)})
    x, w = samples(), normal(3, 4)
    weights = plain | {"coefficients": w.ravel()} | labels(3, "classlabels_ints", False)
    yield Case("SVMClassifier", [x], weights, [i64(7, -2, 5)[(x @ w.T).argmax(1)], x @ w.T + 0.25])


def preprocessing_cases():
    for dtype in TYPES:
        x = samples(dtype)
        x[0] = 0
        for size in (1, 4):
            offset, scale = normal(size), normal(size)
            yield Case(
                "Scaler",
                [x],
                {"offset": offset, "scale": scale},
                [((x - offset) * scale).astype(np.float32)],
            )
        lengths = {"MAX": x.max(1), "L1": np.abs(x).sum(1), "L2": np.sqrt((x * x).sum(1))}
        for norm, length in lengths.items():
            y = x / np.where(length == 0, 1, length)[:, None]
            yield Case("Normalizer", [x], {"norm": norm}, [y.astype(np.float32)])
        joined = np.hstack([x[:, :3], x, np.zeros((len(x), 2))]).astype(np.float32)
        yield Case("FeatureVectorizer", [x, x], {"inputdimensions": [3, 6]}, [joined])
        yield Case("ArrayFeatureExtractor", [x, i64(3, 0, 0)])
    yield Case("Normalizer", [f32(3, -4)], {"norm": "L2"}, [f32(0.6, -0.8)])
    yield Case("FeatureVectorizer", [f32(1, 2)], {"inputdimensions": [3]}, [f32(1, 2, 0)[None]])
    yield Case("Binarizer", [samples()], {"threshold": 0.5})
    x, fill = samples(with_nan=True), normal(4)
    yield Case(
        "Imputer",
        [x],
        {"imputed_value_floats": fill, "replaced_value_float": np.nan},
        [np.where(np.isnan(x), fill, x)],
    )
    yield Case("Imputer", [x], {"imputed_value_floats": [9.0]}, [np.where(x == 0, 9, x)])
    x = samples(np.int64)
    yield Case(
        "Imputer",
        [x],
        {"imputed_value_int64s": [6, 7, 8, 9], "replaced_value_int64": -1},
        [np.where(x == -1, i64(6, 7, 8, 9), x)],
    )


def encoder_cases():
    for dtype in (np.float32, np.float64, np.int64):
        x, known = samples(dtype), i64(2, -1, 0)
        yield Case(
            "OneHotEncoder",
            [x],
            {"cats_int64s": known},
            [(np.trunc(x)[..., None] == known).astype(np.float32)],
        )
    pets = text("dog", "ant", "eel", "")
    yield Case("OneHotEncoder", [pets], {"cats_strings": WORDS})
    yield Case("OneHotEncoder", [pets[::2]], {"cats_strings": WORDS, "zeros": 0})
    pairs = {"cats_strings": WORDS, "cats_int64s": [4, 3, 2, 1]}
    yield Case("CategoryMapper", [pets], pairs | {"default_int64": -5}, [i64(2, -5, 4, -5)])
    yield Case("CategoryMapper", [i64(1, 9)], pairs, [text("bee", "_Unused")])
    yield Case("LabelEncoder", [pets], {"classes_strings": WORDS}, [i64(2, -1, 0, -1)], version=1)
    yield Case(
        "LabelEncoder",
        [i64(3, 4)],
        {"classes_strings": WORDS, "default_string": "?"},
        [text("bee", "?")],
        version=1,
    )
    for version in (2, 4):
        table = {"keys_floats": [0.5, -1.0], "values_strings": ["a", "b"], "default_string": "c"}
        yield Case("LabelEncoder", [f32(-1, 3, 0.5)], table, [text("b", "c", "a")], version)


def map_cases():
    x = normal(3, 4)
    for keys in ({"classlabels_strings": WORDS}, {"classlabels_int64s": [7, -2, 7, 3]}):
        (names,) = keys.values()
        yield Case("ZipMap", [x], keys, [[dict(zip(names, row, strict=True)) for row in x]])
        yield Case("ZipMap", [x[0]], keys, [[dict(zip(names, x[0], strict=True))]])
    for dtype in TYPES[:3]:
        given = {"dog": dtype(2), "ant": dtype(5), "eel": dtype(-3)}
        yield Case(
            "DictVectorizer",
            [given],
            {"string_vocabulary": WORDS},
            [np.array([[-3, 0, 2, 0]], dtype)],
            excuse=PLUGIN_ALONE if dtype != np.float32 else "",
        )
    numbers = {3: np.float32(1.5), 1: np.float32(-2.25)}
    yield Case(
        "DictVectorizer", [numbers], {"int64_vocabulary": [3, 2, 1]}, [f32(1.5, 0, -2.25)[None]]
    )
    sparse = {"map_form": "SPARSE", "max_map": 4}
    yield Case("CastMap", [numbers], {}, [f32(-2.25, 1.5)[None]])
    yield Case("CastMap", [numbers], sparse | {"cast_to": "TO_INT64"}, [i64(0, -2, 0, 1)[None]])
    yield Case(
        "CastMap",
        [numbers],
        sparse | {"cast_to": "TO_STRING"},
        [text("0.f", "-2.250000", "0.f", "1.500000")[None]],
    )
    yield Case(
        "CastMap", [{3: "1.5", 1: "-2"}], sparse, [f32(0, -2, 0, 1.5)[None]], excuse=PLUGIN_ALONE
    )
    yield Case(
        "DictVectorizer",
        [{1: "a"}],
        {"int64_vocabulary": [2, 1]},
        [text("", "a")[None]],
        excuse=PLUGIN_ALONE,
    )


def agree(a, b):
    if isinstance(a, list):
        return len(a) == len(b) and all(map(agree, a, b))
    if isinstance(a, dict):
        return a == b
    if a.dtype.kind != "f":
        return np.array_equal(a, b)
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-4, atol=1e-6, equal_nan=True)


def serialized(value):
    if isinstance(value, list):
        maps = [serialized(item) for item in value]
        return onnx.helper.make_sequence("", onnx.SequenceProto.MAP, maps)
    if not isinstance(value, dict):
        return numpy_helper.from_array(value)
    items = [numpy_helper.from_array(np.asarray(item)) for item in value.values()]
    values = onnx.helper.make_sequence("", onnx.SequenceProto.TENSOR, items)
    key_type = type_of(value).map_type.key_type
    keys = [key.encode() if isinstance(key, str) else key for key in value]
    return onnx.helper.make_map("", key_type, keys, values)


def write(folder, case, outputs):
    (folder / "test_data_set_0").mkdir(parents=True)
    model = case.model()
    if isinstance(outputs[0], list):
        model.graph.output[0].type.CopyFrom(type_of(outputs[0]))
    onnx.save(model, folder / "model.onnx")
    (folder / "data.json").write_text('{"rtol": 1e-4, "atol": 4e-6}')
    for role, values in (("input", case.inputs), ("output", outputs)):
        for i, value in enumerate(values):
            path = folder / f"test_data_set_0/{role}_{i}.pb"
            path.write_bytes(serialized(value).SerializeToString())


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ml") / "suite"
    families = (
        tree_cases,
        linear_cases,
        support_vector_cases,
        preprocessing_cases,
        encoder_cases,
        map_cases,
    )
    cases, disputed = {}, []
    for number, case in enumerate(case for family in families for case in family()):
        name = f"{case.op}_{number}"
        model, feeds = case.model(), {f"x{i}": value for i, value in enumerate(case.inputs)}
        outputs = case.formula or ReferenceEvaluator(model).run(None, feeds)
        if not case.excuse:
            theirs = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
            disputed += [] if agree(theirs, list(outputs)) else [name]
            outputs = case.formula or theirs
        write(folder / name, case, outputs)
        cases[f"suite/{name}"] = case
    assert disputed == []
    return folder, cases


def failures(run):
    return {r["case"]: r["message"] for r in run.results if r["verdict"] != "pass"}


def test_every_op_has_cases(suite):
    schemas = {s.name for s in onnx.defs.get_all_schemas() if s.domain == "ai.onnx.ml"}
    # ONNX's own suite has the cases of TreeEnsemble.
    assert {case.op for case in suite[1].values()} == schemas - {"TreeEnsemble"}


@pytest.mark.parametrize("backend", ["cpu", "vulkan"])
def test_our_backends_pass(parity, suite, backend):
    run = parity("run", suite[0], "--backend", backend)
    assert (failures(run), len(run.results)) == ({}, len(suite[1]))


def test_onnxruntime_passes_within_computed_bounds(parity, suite):
    """So the plugin carries maps, and the bounds raise no false alarm."""
    run = parity("run", suite[0], "--backend", "onnxruntime", "--tolerance", "computed")
    excused = {name for name, case in suite[1].items() if case.excuse not in ("", PLUGIN_ALONE)}
    assert {name: text for name, text in failures(run).items() if name not in excused} == {}


def test_broken_models_name_their_fault(parity, tmp_path):
    def trees(**changes):
        attributes = forest("target", 1, 2, lambda *_: {0: 1.0}) | {"n_targets": 1}
        for name, (position, value) in changes.items():
            attributes[name][position] = value
        return Case("TreeEnsembleRegressor", [samples()], attributes)

    x = [samples()]
    table = {
        "form a cycle": ("invalid", trees(nodes_truenodeids=(1, 0))),
        "tree 0 has no node 99": ("invalid", trees(nodes_falsenodeids=(0, 99))),
        "tree 0 has node 3 twice": ("invalid", trees(nodes_nodeids=(4, 3))),
        'nodes_modes cannot hold "TWIG"': ("invalid", trees(nodes_modes=(0, "TWIG"))),
        "a leaf votes for 1": ("invalid", trees(target_ids=(0, 1))),
        "read feature 4, and the input has 4": ("error", trees(nodes_featureids=(0, 4))),
        "4 features, and coefficients is for 3": (
            "error",
            Case("LinearRegressor", x, {"coefficients": normal(3)}),
        ),
        "exactly one of classlabels_ints": (
            "invalid",
            Case("LinearClassifier", x, {"coefficients": normal(4)}),
        ),
        "offset has 3 entries": (
            "error",
            Case("Scaler", x, {"offset": normal(3), "scale": normal(3)}),
        ),
        "unknown category": ("error", Case("OneHotEncoder", x, {"cats_int64s": [1], "zeros": 0})),
        "2 labels do not fit 4 columns": (
            "error",
            Case("ZipMap", x, {"classlabels_int64s": [1, 2]}),
        ),
        "key 7 is out of range": (
            "error",
            Case("CastMap", [{7: np.float32(1)}], {"map_form": "SPARSE"}),
        ),
    }
    for number, (_, case) in enumerate(table.values()):
        write(tmp_path / f"suite/{number:02}", case, [f32(0)] * len(case.model().graph.output))
    results = parity("run", "suite", "--backend", "cpu").results
    for (message, (verdict, _)), result in zip(table.items(), results, strict=True):
        assert (result["verdict"], message in result["message"]) == (verdict, True), result
