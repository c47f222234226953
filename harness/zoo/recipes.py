"""Models that are made without PyTorch. Each function writes one to `path`.

Libraries are imported where they are used, since each takes seconds to load.
"""

import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import numpy_helper


def optimized(path: Path, base: Path) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    options.log_severity_level = 3
    # Otherwise it would point at the original's external data, from another folder.
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", "model.onnx.data"
    )
    onnxruntime.InferenceSession(str(base), options, providers=["CPUExecutionProvider"])


def float16(path: Path, base: Path, in_float32: list[str] | None = None) -> None:
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = OnnxModel(onnx.load(base))
    model.convert_float_to_float16(
        use_symbolic_shape_infer=False, keep_io_types=True, node_block_list=in_float32
    )
    model.save_model_to_file(str(path))


def four_bits(path: Path, base: Path) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(onnx.load(base), block_size=32, is_symmetric=False)
    quantizer.process()
    quantizer.model.save_model_to_file(str(path))


def fused_bert(path: Path, base: Path) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    optimize_model(str(base), "bert", opt_level=0).save_model_to_file(str(path))


class Calibration:
    """Inputs in the range that the harness draws from."""

    def __init__(self, model: Path) -> None:
        (port,) = onnx.load(model).graph.input
        shape = [dim.dim_value for dim in port.type.tensor_type.shape.dim]
        images = np.random.default_rng(0).uniform(-1, 1, (8, *shape)).astype(np.float32)
        self.feeds = [{port.name: image} for image in images]

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return self.feeds.pop() if self.feeds else None


def statically_quantized(
    path: Path, base: Path, form: str, in_float32: list[str] | None = None, **extra: float
) -> None:
    from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

    # Weights of 7 bits cannot saturate the int16 sums of x86 processors that lack VNNI.
    quantize_static(
        base,
        path,
        Calibration(base),
        QuantFormat[form],
        per_channel=True,
        reduce_range=True,
        activation_type=QuantType.QUInt8,
        nodes_to_exclude=in_float32,
        extra_options=extra,
    )


def qdq(path: Path, base: Path, in_float32: list[str] | None = None) -> None:
    statically_quantized(path, base, "QDQ", in_float32)


def qdq_with_small_biases(path: Path, base: Path) -> None:
    """Otherwise the biases of dead channels overflow the int32 sums of a fused kernel."""
    statically_quantized(path, base, "QDQ", MinimumRealRange=1e-4)


def dynamic(path: Path, base: Path, in_float32: list[str] | None = None) -> None:
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(
        base, path, op_types_to_quantize=["MatMul"], reduce_range=True, nodes_to_exclude=in_float32
    )


def qoperator(path: Path, base: Path) -> None:
    statically_quantized(path, base, "QOperator")


def quantized_lstm(path: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 17]>
        tagger (float[12, 1, 32] x) => (float[12, 1, 10] y) <int64[3] flat = {12, 1, 64}> {
            both = LSTM <hidden_size = 32, direction = "bidirectional"> (x, w1, r1, b1)
            joined = Reshape (both, flat)
            states = LSTM <hidden_size = 64> (joined, w2, r2, b2)
            rows = Reshape (states, flat)
            y = MatMul (rows, head)
        }""")
    shapes = {
        "w1": (2, 128, 32),
        "r1": (2, 128, 32),
        "b1": (2, 256),
        "w2": (1, 256, 64),
        "r2": (1, 256, 64),
        "b2": (1, 512),
        "head": (64, 10),
    }
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        values = random.uniform(-0.3, 0.3, shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    quantize_dynamic(model, path, reduce_range=True)


def table() -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Rows of 8 features, and one of 3 classes for each."""
    from sklearn.datasets import make_classification

    x, y = make_classification(600, 8, n_informative=5, n_classes=3, random_state=0)
    return np.tanh(x / 2).astype(np.float32), y


def save_pipeline(path: Path, pipeline: Any, **more_inputs: Any) -> None:
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType

    inputs = {"features": FloatTensorType([None, 8])} | more_inputs
    model = convert_sklearn(
        pipeline, initial_types=list(inputs.items()), target_opset={"": 18, "ai.onnx.ml": 3}
    )
    # The converter leaves the number of rows without a name, so no --dim could set it.
    for port in model.graph.input:
        port.type.tensor_type.shape.dim[0].dim_param = "rows"
    onnx.save(model, path)


def scikit_learn(path: Path) -> None:
    from skl2onnx.common.data_types import Int64TensorType
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    x, y = table()
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), list(range(8))), (OneHotEncoder(), [8])
    )
    labels = np.array(["low", "middle", "high"])[y]
    pipeline = make_pipeline(columns, LogisticRegression()).fit(np.c_[x, x[:, 0] > y / 4], labels)
    save_pipeline(path, pipeline, group=Int64TensorType([None, 1]))


def xgboost(path: Path) -> None:
    from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost
    from skl2onnx import update_registered_converter
    from skl2onnx.common.shape_calculator import calculate_linear_regressor_output_shapes
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from xgboost import XGBRegressor

    update_registered_converter(
        XGBRegressor, "XGBRegressor", calculate_linear_regressor_output_shapes, convert_xgboost
    )
    trees = XGBRegressor(n_estimators=50, max_depth=5, n_jobs=1)
    save_pipeline(path, make_pipeline(StandardScaler(), trees).fit(*table()))


def lightgbm(path: Path) -> None:
    from lightgbm import LGBMClassifier
    from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm
    from skl2onnx import update_registered_converter
    from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    update_registered_converter(
        LGBMClassifier,
        "LGBMClassifier",
        calculate_linear_classifier_output_shapes,
        convert_lightgbm,
        options={"nocl": [True, False], "zipmap": [True, False]},
    )
    trees = LGBMClassifier(n_estimators=30, n_jobs=1, verbose=-1)
    save_pipeline(path, make_pipeline(StandardScaler(), trees).fit(*table()))
