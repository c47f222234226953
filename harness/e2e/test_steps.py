"""Models with state, fed their own from step to step."""

import json
import sys

import numpy as np
import onnx
import pytest
from decoder_support import genai_decoder, merged_decoder, plain_decoder, streaming_model
from external_support import needs_onnxruntime
from support import PROGRAM, ROOT, model_from

pytestmark = needs_onnxruntime

STATEFUL = f"mine=python:{ROOT}/harness/e2e/stateful_backend.py"
SUBTLE = f"mine=python:{ROOT}/harness/e2e/subtle_backend.py"


@pytest.fixture
def save(tmp_path):
    def write(model, name="m.onnx"):
        onnx.save(model, tmp_path / name)
        return name

    return write


@pytest.mark.parametrize("backend", ["onnxruntime", "vulkan"])
@pytest.mark.parametrize(
    ("model", "prompts"),
    [
        (genai_decoder(window=20), [4, 2, 7]),
        (plain_decoder(), [4, 2, 7]),
        (merged_decoder(), [7, 7, 7]),
    ],
    ids=["genai", "plain", "merged"],
)
def test_a_right_decoder_passes_and_equals_one_pass(parity, save, model, prompts, backend):
    run = parity("run", save(model), "--backend", backend, "--steps", "12")
    generation = run.result["generation"]
    assert (run.status, generation["steps"], generation["prompt_lengths"]) == (0, 12, prompts)
    assert generation["equals_one_pass"]
    assert "steps: 12 on its own state" in run.stdout


@pytest.mark.parametrize(
    ("fault", "step", "cause"),
    [
        ("late-write", 1, "value"),
        ("stuck-position=30", 25, "value"),  # The longest prompt has the positions 0 to 6.
        ("wide-window", 14, "value"),
        ("stale-row", 8, "leaked-state"),
        ("half-cache", 1, "value"),
        ("short-table=48", 42, "value"),
    ],
)
@pytest.mark.parametrize("command", ["run", "triage"])
def test_a_fault_of_state_is_named_with_its_step(parity, save, command, fault, step, cause):
    model = save(genai_decoder(window=20))
    run = parity(command, model, "--backend", STATEFUL, env={"STATE_FAULT": fault})
    result = run.result
    assert (run.status, result["cause"], result["generation"]["wrong_step"]) == (1, cause, step)
    assert f"step {step}: " in result["message"][:20]
    assert result["node"]["name"] == "attention0"


def test_the_same_backend_with_no_fault_passes(parity, save):
    assert parity("run", save(genai_decoder(window=20)), "--backend", STATEFUL).status == 0


@pytest.mark.parametrize(
    ("window", "fault", "where"),
    [(150, "wide-window", "step 3 after 148 tokens"), (-1, "short-table=299", "step 2 after 298")],
)
def test_steps_cross_a_far_boundary(parity, save, window, fault, where):
    model = save(genai_decoder(window))
    result = parity("run", model, "--backend", STATEFUL, env={"STATE_FAULT": fault}).result
    assert where in result["message"][:40]


def test_an_export_that_forgets_its_past_differs_from_one_pass(parity, save):
    model = save(plain_decoder(positions="Sub (position_ids, least)"))
    result = parity("run", model, "--backend", "onnxruntime").result
    assert (result["cause"], result["generation"]["wrong_step"]) == ("stepwise", 1)
    assert "the fault is the model's" in result["message"]


def test_one_pass_needs_no_reference(parity, save):
    model = save(plain_decoder(positions="Sub (position_ids, least)"))
    result = parity("run", model, "--backend", "autodiff-cpu", "--steps", "3").result
    assert (result["verdict"], result["cause"]) == ("mismatch", "stepwise")


def test_a_model_that_looks_ahead_is_not_held_to_one_pass(parity, save):
    model = plain_decoder()
    (causal,) = [node for node in model.graph.node if node.op_type == "LessOrEqual"]
    causal.input[1] = "columns"
    run = parity("run", save(model), "--backend", "onnxruntime")
    assert (run.status, run.result["generation"]["equals_one_pass"]) == (0, False)
    assert "later tokens change the outputs of earlier ones" in run.stdout


def test_the_tokens_are_the_references_greedy_choice(parity, save, tmp_path):
    import onnxruntime

    model = save(plain_decoder())
    run = parity("run", model, "--backend=vulkan", "--prompt=3,1,4", "--prompt=[5]", "--steps=5")
    session = onnxruntime.InferenceSession(tmp_path / model)
    for prompt, tokens in zip(([3, 1, 4], [5]), run.result["generation"]["tokens"], strict=True):
        ids = np.array([prompt + tokens])
        empty = np.zeros((1, 0, 32), np.float32)
        feeds = [ids, np.ones_like(ids), np.arange(ids.size)[None], empty, empty]
        names = [port.name for port in session.get_inputs()]
        logits = session.run(None, dict(zip(names, feeds, strict=True)))[0]
        assert logits[0, len(prompt) - 1 : -1].argmax(-1).tolist() == tokens
        assert len(tokens) == 5


@pytest.mark.parametrize(
    ("inputs", "outputs", "flags"),
    [
        (("h0", "c0"), ("hn", "cn"), []),
        (("h", "c"), ("new_h", "new_c"), []),
        (("state", "cell"), ("stateN", "cellN"), []),
        (("in_cache0", "in_cache1"), ("out_cache0", "out_cache1"), []),
        (("p", "q"), ("u", "v"), ["--state=p=u", "--state=q=v"]),
    ],
)
def test_recurrent_state_is_fed_back(parity, save, inputs, outputs, flags):
    model = save(streaming_model(inputs, outputs))
    run = parity("run", model, "--backend", "onnxruntime", "--steps", "6", *flags)
    assert (run.status, run.result["generation"]["steps"]) == (0, 6)


def test_a_fault_that_only_real_state_brings_on_is_found(parity, save):
    text = """g (float[1, 4] x, float[1, 4] state) => (float[1, 4] y, float[1, 4] new_state)
        <float step = {100}> { new_state = Add (state, step)  [mix] y = Mul (new_state, x) }"""
    env = {"SUBTLE": json.dumps({"Mul": "np.where(x[0] > 950, 0, y)"})}
    result = parity("run", save(model_from(text)), "--backend", SUBTLE, env=env).result
    assert (result["generation"]["wrong_step"], result["node"]["name"]) == (9, "mix")


def test_a_genai_folder_runs_with_a_shared_cache(parity, save, tmp_path):
    (tmp_path / "folder").mkdir()
    save(genai_decoder(), "folder/model.onnx")
    config = {
        "model": {"decoder": {"filename": "model.onnx"}},
        "search": {"past_present_share_buffer": True},
    }
    (tmp_path / "folder/genai_config.json").write_text(json.dumps(config))
    run = parity("run", "folder", "--backend", "onnxruntime", "--steps", "9")
    assert (run.status, run.result["generation"]["equals_one_pass"]) == (0, True)
    assert run.result["generation"]["others"][0] == "with a growing cache"


@pytest.mark.parametrize("flag", ["--no-variations", "--steps=0"])
def test_steps_can_be_turned_off(parity, save, flag):
    model = save(plain_decoder())
    assert "generation" not in parity("run", model, "--backend", "vulkan", flag).result


def test_an_image_that_keeps_its_shape_is_no_state(parity, save):
    text = """g (float[1, 4] input_image, float[1, 4] style) => (float[1, 4] output_image) {
        output_image = Mul (input_image, style) }"""
    model = save(model_from(text))
    assert "generation" not in parity("run", model, "--backend", "vulkan").result
    run = parity("run", model, "--steps", "3")
    assert run.status == 2
    assert "--state INPUT=OUTPUT" in run.stderr


@pytest.mark.parametrize(
    ("flag", "status", "cause"),
    [
        ("--prompt=hello", 2, '"hello" is none'),
        ("--prompt=,", 2, "has no token id"),
        ("--steps=-1", 2, "--steps"),
        ("--state=past_key=logits", 2, "no model has such an input and output"),
        ("--prompt=1,50", 1, "has the id 50, and the model has 50 tokens"),
    ],
)
def test_a_bad_choice_names_its_cause(parity, save, flag, status, cause):
    run = parity("run", save(plain_decoder()), "--backend", "vulkan", flag)
    assert run.status == status
    assert cause in run.stderr + run.stdout


def test_a_conversions_divergence_is_that_of_its_logits(parity, save, tmp_path):
    import onnxruntime

    models = save(plain_decoder(), "a.onnx"), save(plain_decoder(noise=0.2), "b.onnx")
    run = parity("compare", *models, "--prompt=3,1,4", "--steps=6", "--max-kl=1")
    generation = run.result["generation"]
    ids = np.array([[3, 1, 4, *generation["tokens"][0]]])
    empty = np.zeros((1, 0, 32), np.float32)
    logs = []
    for model in models:
        session = onnxruntime.InferenceSession(tmp_path / model)
        feeds = [ids, np.ones_like(ids), np.arange(ids.size)[None], empty, empty]
        names = [port.name for port in session.get_inputs()]
        logits = session.run(None, dict(zip(names, feeds, strict=True)))[0][0, 2:].astype(float)
        logs.append(logits - np.log(np.exp(logits).sum(-1, keepdims=True)))
    a, b = logs
    steps = generation["divergences"]
    assert run.status == 0
    assert [s["kl"] for s in steps] == pytest.approx((np.exp(a) * (a - b)).sum(-1), rel=1e-3)
    assert [s["top_token"] for s in steps] == (a.argmax(-1) == b.argmax(-1)).tolist()
    assert "mean KL divergence" in run.stdout


@pytest.mark.parametrize("flag", ["--max-kl=0.001", "--min-top-token=0.99"])
def test_a_limit_on_tokens_fails_a_conversion(parity, save, flag):
    models = save(plain_decoder(), "a.onnx"), save(plain_decoder(noise=0.2), "b.onnx")
    run = parity("compare", *models, flag)
    assert (run.status, run.result["cause"]) == (1, "precision")
    assert f"{flag} is missed" in run.result["message"]


def test_an_offset_in_the_logits_does_not_meet_a_threshold_for_them(parity, save):
    a, b = (save(plain_decoder(offset=-100, noise=n), f"{n}.onnx") for n in (0, 0.5))
    flags = ["--min-sqnr=30", "--no-variations"]
    assert parity("compare", a, b, *flags).status == 0
    run = parity("compare", a, b, *flags, "--steps=4")
    assert run.status == 1
    assert "less their mean" in run.result["message"]


def test_python_takes_text_and_a_tokenizer(save, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "python"), *sys.path])
    monkeypatch.setenv("ONNX_PARITY_PROGRAM", str(PROGRAM))
    import onnx_parity

    class Letters:
        def encode(self, text):
            return [ord(letter) % 50 for letter in text]

    model = tmp_path / save(plain_decoder())
    options = {"backends": "vulkan", "steps": 2, "out": tmp_path / "out"}
    for prompt, lengths in (("hello", [5]), (["hi", [1, 2, 3]], [2, 3]), (np.arange(4), [4])):
        report = onnx_parity.run(model, prompt=prompt, tokenizer=Letters(), **options)
        assert report.results[0].data["generation"]["prompt_lengths"] == lengths
    with pytest.raises(ValueError, match="needs a tokenizer"):
        onnx_parity.run(model, prompt="hello", **options)
