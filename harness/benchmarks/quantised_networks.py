"""quantised_networks.py FOLDER COUNT: writes small quantised and float16 networks, as bare models.

One flipped level sets off others in them, so they test computed bounds where those are hardest.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

# Each goes from `normal` to `product`. A name with {i} belongs to that layer.
DYNAMIC = """q{i}, s{i}, z{i} = DynamicQuantizeLinear(normal{i})
    whole{i} = MatMulInteger(q{i}, w{i}, z{i})
    sums{i} = Cast<to = 1>(whole{i})
    both{i} = Mul(s{i}, weight_step)
    product{i} = Mul(sums{i}, both{i})"""
# After a DequantizeLinear of the weights, ONNX Runtime would quantise the other factor too.
FLOAT_PRODUCT = """
    whole{i} = Cast<to = 1>(w{i})
    weights{i} = Mul(whole{i}, weight_step)
    product{i} = MatMul(level{i}, weights{i})"""
QDQ = "q{i} = QuantizeLinear(normal{i}, step, zero) level{i} = DequantizeLinear(q{i}, step, zero)"
ROUNDED = "steps{i} = Div(normal{i}, step) q{i} = Round(steps{i}) level{i} = Mul(q{i}, step)"
ATTENTION = """keys{i} = Transpose(normal{i})
    scores{i} = MatMul(normal{i}, keys{i})
    scaled{i} = Mul(scores{i}, step)
    shares{i} = Softmax(scaled{i})
    level{i} = MatMul(shares{i}, normal{i})"""
RESIDUAL = "active{i} = Tanh(product{i}) x{next} = Add(active{i}, x{i})"
LAYERS = {
    "dynamic": f"{DYNAMIC} {RESIDUAL}",
    "qdq": f"{QDQ} {FLOAT_PRODUCT} {RESIDUAL}",
    "rounded": f"{ROUNDED} {FLOAT_PRODUCT} {RESIDUAL}",
    "relu": f"{QDQ} {FLOAT_PRODUCT} x{{next}} = Relu(product{{i}})",
    "float16": f"level{{i}} = Identity(normal{{i}}) {FLOAT_PRODUCT} {RESIDUAL}",
    "attention16": f"{ATTENTION} {FLOAT_PRODUCT} {RESIDUAL}",
}


def network(kind: str, random: np.random.Generator) -> onnx.ModelProto:
    is_half = kind.endswith("16")
    layer = LAYERS[kind].replace("to = 1>", "to = 10>") if is_half else LAYERS[kind]
    port, dtype = ("float16", np.float16) if is_half else ("float", np.float32)
    rows, width = random.choice([1, 4, 16, 64]), random.choice([32, 128, 256])
    depth = random.choice([1, 2, 4, 8, 16])
    weight_step = 1 / 35 / width**0.5
    nodes = "\n".join(
        f"normal{i} = LayerNormalization(x{i}, gain) {layer.format(i=i, next=i + 1)}"
        for i in range(depth)
    )
    model = parser.parse_model(f"""<ir_version: 9, opset_import: ["": 20]>
        g ({port}[{rows}, {width}] x0) => ({port}[{rows}, {width}] x{depth}) <uint8 zero = {{128}}>
        {{ {nodes} }}""")
    for name, value in {"gain": np.ones(width), "step": 0.031, "weight_step": weight_step}.items():
        model.graph.initializer.append(numpy_helper.from_array(np.array(value, dtype), name))
    for i in range(depth):
        weights = random.integers(-60, 60, (width, width), np.int8)
        model.graph.initializer.append(numpy_helper.from_array(weights, f"w{i}"))
    return model


def main() -> None:
    folder, count = Path(sys.argv[1]), int(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(count):
        kind = list(LAYERS)[seed % len(LAYERS)]
        onnx.save(network(kind, np.random.default_rng(seed)), folder / f"{kind}_{seed}.onnx")


if __name__ == "__main__":
    main()
