"""Suggestions for a mistyped name, and completion in a shell."""

import shlex
import subprocess

import onnx
import pytest
from support import PROGRAM, environment, model_from

RELU = "run models/relu"


@pytest.mark.parametrize(
    "line, meant",
    [
        ("rnu", "run"),
        ("--verison", "--version"),
        ("run --bakend cpu", "--backend"),
        ("run -backend cpu", "--backend"),
        ("run --strict_dtypes", "--strict-dtypes"),
        ("generate --sead=1 --count 1", "--seed"),
        ("run --tolerance computd", "computed"),
        (f"{RELU} --backend vulcan", "vulkan"),
        (f"{RELU} --backend CPU", "cpu"),
        (f"{RELU} --backend ort", "onnxruntime"),
        (f"{RELU} --backend autodiff-vulcan", "autodiff-vulkan"),
        (f"{RELU} --backend x=pyton:mine", "python:mine"),
        (f"{RELU} --backend imitate:fp16", "f16"),
        (f"{RELU} --backend cpu --backend-option cpu.posion=0", "poison"),
        (f"{RELU} --backend cpu --backend-option cup.poison=0", "cpu"),
        (f"{RELU} --backend reference --backend-option reference.devce=CPU", "device"),
        ("run onnx/nodes/test_absx", "onnx/node/test_abs"),
        ("run test_abs", "onnx/node/test_abs"),
        ("run ent.onnx", "net.onnx"),
        ("list --filter test_rleu", "onnx/node/test_relu"),
        ("list --op softmax", "Softmax"),
        ("list --type flaot32", "float32"),
        ("run net.onnx --input input_id=0..1", "input_ids"),
        ("run net.onnx --dim bacth=1", "batch"),
        ("generate --seed 1 --count 1 --filter Sofmax", "Softmax"),
        ("run --zzzzzz", None),
        ("run zzzzzz", None),
        (f"{RELU} --backend cuda", "onnxruntime-cuda"),
        (f"{RELU} --backend zzzzzz", None),
        ("run net.onnx --input z=0..1", None),
    ],
)
def test_a_slip_is_refused_with_the_name_that_was_meant(parity, line, meant):
    text = "g (float[batch] input_ids) => (float[batch] y) { y = Neg(input_ids) }"
    onnx.save(model_from(text), parity.folder / "net.onnx")
    run = parity(*line.split())
    assert run.status == 2
    assert f'Did you mean "{meant}"?' in run.stderr if meant else "Did you" not in run.stderr


@pytest.mark.parametrize(
    "line, word, offered",
    [
        ("tr", "tr", ["triage"]),
        ("run --backend", "--backend", ["--backend", "--backend-option"]),
        ("compare a b --min-s", "--min-s", ["--min-sqnr"]),
        ("run --backend autodiff-v", "autodiff-v", ["autodiff-vulkan"]),
        ("run --backend=mine=py", "py", ["python:"]),
        ("run --tolerance ", "", ["computed", "onnx"]),
        ("list --op Softp", "Softp", ["Softplus"]),
        ("run onnx/n", "onnx/n", ["onnx/node/"]),
        ("run --grad onnx/node/test_ab", "onnx/node/test_ab", ["onnx/node/test_abs"]),
        ("run models/", "models/", []),
        ("run --out ", "", []),
    ],
)
def test_bash_completes_its_last_word(tmp_path, line, word, offered):
    (tmp_path / "models").mkdir()
    script = f"""source <(onnx-parity completion bash)
      COMP_LINE={shlex.quote(f"onnx-parity {line}")} COMP_POINT=999
      _onnx_parity onnx-parity {shlex.quote(word)}
      echo "${{COMPREPLY[@]}}"
    """
    env = environment(PATH=f"{PROGRAM.parent}:/usr/bin:/bin")
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env, capture_output=True)
    assert done.stdout.decode().split() == offered
