"""Small models with state, in the forms that people ship."""

import numpy as np
import onnx
from onnx import numpy_helper

VOCABULARY, WIDTH, HEAD = 50, 32, 16
POSITIONS = 300


def with_weights(text, **shapes):
    """A shape is drawn, and an array is taken as it is."""
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>\n{text}'
    )
    random = np.random.default_rng(1)
    for name, shape in shapes.items():
        is_table = name in ("embedding", "places")
        value = shape
        if isinstance(shape, tuple):
            value = random.normal(size=shape) / (1 if is_table else shape[-2] ** 0.5)
        model.graph.initializer.append(numpy_helper.from_array(np.float32(value), name))
    return model


def genai_decoder(window=-1):
    """Two layers of GroupQueryAttention, with the ports that onnxruntime-genai's builder gives."""
    kinds = [(layer, kind) for layer in range(2) for kind in ("key", "value")]
    cache = "float[batch_size, 1, {}_sequence_length, 16]"
    pasts = ", ".join(f'{cache.format("past")} "past_key_values.{n}.{kind}"' for n, kind in kinds)
    presents = ", ".join(f'{cache.format("total")} "present.{n}.{kind}"' for n, kind in kinds)
    layers = "".join(
        f"""
      q{n} = MatMul (x{n}, wq{n})  k{n} = MatMul (x{n}, wk{n})  v{n} = MatMul (x{n}, wv{n})
      [attention{n}] a{n}, "present.{n}.key", "present.{n}.value" =
        com.microsoft.GroupQueryAttention
        <num_heads = 2, kv_num_heads = 1, do_rotary = 1, local_window_size = {window}>
        (q{n}, k{n}, v{n}, "past_key_values.{n}.key", "past_key_values.{n}.value", last, total,
         cos, sin)
      x{n + 1} = Add (x{n}, a{n})"""
        for n in range(2)
    )
    angles = np.arange(POSITIONS)[:, None] * 1e4 ** (-np.arange(HEAD // 2) / (HEAD // 2))
    projections = {
        f"w{kind}{n}": (WIDTH, WIDTH if kind == "q" else HEAD) for kind in "qkv" for n in range(2)
    }
    return with_weights(
        f"""g (int64[batch_size, sequence_length] input_ids,
               int64[batch_size, total_sequence_length] attention_mask, {pasts})
        => (float[batch_size, sequence_length, {VOCABULARY}] logits, {presents})
        <int64[1] ones = {{1}}, int64 one = {{1}}> {{
      count = ReduceSum <keepdims = 0> (attention_mask, ones)
      index = Sub (count, one)  last = Cast <to = 6> (index)
      size = Shape (attention_mask)  length = Gather (size, one)  total = Cast <to = 6> (length)
      x0 = Gather (embedding, input_ids) {layers}
      [head] logits = MatMul (x2, unembedding)
    }}""",
        embedding=(VOCABULARY, WIDTH),
        unembedding=(WIDTH, VOCABULARY),
        cos=np.cos(angles),
        sin=np.sin(angles),
        **projections,
    )


ATTENTION = """
  q = MatMul (x, wq)  k = MatMul (x, wk)  v = MatMul (x, wv)
  {keys}
  kt = Transpose <perm = [0, 2, 1]> ({present}_key)  raw = MatMul (q, kt)
  one = Constant <value_int = 1> ()  zero = Constant <value_int = 0> ()
  first = Constant <value_ints = [1]> ()  low = Constant <value_float = -1e9> ()
  kshape = Shape ({present}_key)  total = Gather (kshape, one)
  qshape = Shape (q)  fresh = Gather (qshape, one)  start = Sub (total, fresh)
  columns = Range (zero, total, one)  rows = Range (start, total, one)
  queries = Unsqueeze (rows, first)  causal = LessOrEqual (columns, queries)
  {visible}
  scores = Where (visible, raw, low)  weights = Softmax (scores)
  a = MatMul (weights, {present}_value)  h = Add (x, a)
"""
APPEND = """{present}_key = Concat <axis = 1> (past_key, k)
  {present}_value = Concat <axis = 1> (past_value, v)"""
PROJECTIONS = {f"w{kind}": (WIDTH, WIDTH) for kind in "qkv"}


def plain_decoder(positions="Identity (position_ids)", offset=0.0, noise=0.0):
    """Standard ops, with a mask and positions, as Optimum exports a decoder."""
    attention = ATTENTION.format(
        present="present",
        keys=APPEND.format(present="present"),
        visible="""kept = Cast <to = 9> (attention_mask)  wide = Unsqueeze (kept, first)
                   visible = And (causal, wide)""",
    )
    unembedding = np.random.default_rng(2).normal(size=(2, WIDTH, VOCABULARY)) / WIDTH**0.5
    return with_weights(
        f"""g (int64[batch, new] input_ids, int64[batch, total_length] attention_mask,
               int64[batch, new] position_ids, float[batch, past_length, 32] past_key,
               float[batch, past_length, 32] past_value)
        => (float[batch, new, {VOCABULARY}] logits, float[batch, total_length, 32] present_key,
            float[batch, total_length, 32] present_value) {{
      least = ReduceMin (position_ids)  where = {positions}
      tokens = Gather (embedding, input_ids)  at = Gather (places, where)  x = Add (tokens, at)
      {attention}
      [head] plain = MatMul (h, unembedding)  logits = Add (plain, offset)
    }}""",
        embedding=(VOCABULARY, WIDTH),
        places=(POSITIONS, WIDTH),
        unembedding=unembedding[0] + noise * unembedding[1],
        offset=np.array(offset),
        **PROJECTIONS,
    )


def merged_decoder():
    """Of an encoder-decoder. It returns the encoder's keys once, and an empty tensor afterwards."""

    def branch(name, keys, cross, returned):
        attention = ATTENTION.format(present=name, keys=keys, visible="visible = Identity (causal)")
        return f"""{name} () => (out, {name}_key, {name}_value, returned) {{
          {attention}  cross = {cross}  returned = {returned}
          pooled = ReduceMean (cross, first)  sum = Add (h, pooled)
          out = MatMul (sum, unembedding)
        }}"""

    cached = branch(
        "cached",
        APPEND.format(present="cached"),
        "Identity (past_encoder_key)",
        "Constant <value = float[0, 1, 32] {}> ()",
    )
    anew = branch(
        "anew",
        "anew_key = Identity (k)  anew_value = Identity (v)",
        "MatMul (encoder_hidden_states, wk)",
        "Identity (cross)",
    )
    past = "float[batch, past_length, 32]"
    return with_weights(
        f"""g (int64[batch, new] input_ids, float[batch, frames, 32] encoder_hidden_states,
               {past} past_key, {past} past_value, float[batch, frames_out, 32] past_encoder_key,
               bool[1] use_cache_branch)
        => (float[batch, new, {VOCABULARY}] logits, float[batch, total, 32] present_key,
            float[batch, total, 32] present_value, float[?, ?, 32] present_encoder_key) {{
      x = Gather (embedding, input_ids)
      logits, present_key, present_value, present_encoder_key = If (use_cache_branch)
        <then_branch = {cached}, else_branch = {anew}>
    }}""",
        embedding=(VOCABULARY, WIDTH),
        unembedding=(WIDTH, VOCABULARY),
        **PROJECTIONS,
    )


def streaming_model(inputs=("h0", "c0"), outputs=("hn", "cn")):
    """Chunks of sound, with an LSTM's state between them."""
    (h0, c0), (hn, cn) = inputs, outputs
    state = "float[1, batch, 8]"
    return with_weights(
        f"""g (float[5, batch, 12] frames, {state} {h0}, {state} {c0})
        => (float[5, 1, batch, 8] speech, {state} {hn}, {state} {cn}) {{
      [lstm] y, {hn}, {cn} = LSTM <hidden_size = 8> (frames, w, r, "", "", {h0}, {c0})
      speech = Sigmoid (y)
    }}""",
        w=(1, 32, 12),
        r=(1, 32, 8),
    )
