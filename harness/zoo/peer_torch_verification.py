"""One wrong epsilon in DistilBERT, found by `check_export` and by torch.onnx.verification.

It runs in the environment of pytorch.yml, with python/ on PYTHONPATH.
"""

import time

import torch
from export_faults import text_model
from onnx_parity import ExportError, check_export
from torch.onnx.verification import verify_onnx_program

FAULTY = "transformer.layer.3.sa_layer_norm"
SHOWN = 3


def main() -> None:
    module, inputs = text_model("distilbert/distilbert-base-uncased")
    program = torch.onnx.export(module.eval(), (), kwargs=inputs, dynamo=True, verbose=False)
    for node in program.model.graph:
        scopes = node.metadata_props.get("pkg.torch.onnx.name_scopes", "")
        if node.op_type == "LayerNormalization" and FAULTY in scopes:
            epsilon = node.attributes["epsilon"]
            node.attributes["epsilon"] = type(epsilon)("epsilon", epsilon.type, 1e-5)

    for looks_inside in (False, True):
        start = time.perf_counter()
        rows = verify_onnx_program(program, compare_intermediates=looks_inside)
        print(f"{len(rows)} rows in {time.perf_counter() - start:.1f} s. The largest differences:")
        for row in sorted(rows, key=lambda row: -row.max_abs_diff)[:SHOWN]:
            print(f"  {row.name}: {row.max_abs_diff:.2g}")

    start = time.perf_counter()
    try:
        check_export(module, inputs, program)
    except ExportError as error:
        print(error)
    print(f"check_export took {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
