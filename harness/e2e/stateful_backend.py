"""ONNX's evaluator with a GroupQueryAttention that has the fault of state in $STATE_FAULT."""

import os

import numpy as np
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

FAULT, _, LIMIT = os.environ.get("STATE_FAULT", "").partition("=")


def rotated(x, positions, cos, sin):
    if FAULT == "stuck-position":
        positions = np.minimum(positions, int(LIMIT))
    if FAULT == "short-table":
        positions = positions % int(LIMIT)
    c, s = cos[positions], sin[positions]
    a, b = np.split(x, 2, -1)
    return np.concatenate([a * c - b * s, a * s + b * c], -1)


class GroupQueryAttention(OpRun):
    op_domain = "com.microsoft"
    earlier = np.zeros(0)

    def _run(self, q, k, v, past_key, past_value, last, total, cos, sin, **attributes):
        batch, fresh = q.shape[:2]
        head, total = past_key.shape[3], int(total)
        q, k, v = (x.reshape(batch, fresh, -1, head).transpose(0, 2, 1, 3) for x in (q, k, v))
        has_shrunk = len(self.earlier) > batch and self.earlier.shape[2:] == past_key.shape[2:]
        if FAULT == "stale-row" and fresh == 1 and has_shrunk:
            past_key = self.earlier[:batch]
        window = attributes["local_window_size"]
        window = window + (FAULT == "wide-window") if window > 0 else total
        keys, values = np.zeros((2, batch, 1, max(total, past_key.shape[2]), head), q.dtype)
        y = np.zeros_like(q)
        for row in range(batch):
            start = 0 if fresh == total else last[row] + 1 - fresh
            positions = np.arange(start, start + fresh)
            keys[row, :, :start] = past_key[row, :, :start]
            values[row, :, :start] = past_value[row, :, :start]
            keys[row, :, start : start + fresh] = rotated(k[row], positions, cos, sin)
            values[row, :, start : start + fresh] = v[row]
            if FAULT == "half-cache":
                values[row, :, :start] = values[row, :, :start].astype(np.float16)
            scores = rotated(q[row], positions, cos, sin) @ keys[row, 0].T / head**0.5
            behind = np.minimum(positions, last[row])[:, None] - np.arange(keys.shape[2])
            scores = np.where((behind >= 0) & (behind < window), scores, -np.inf)
            weights = np.exp(scores - scores.max(-1, keepdims=True))
            y[row] = weights / weights.sum(-1, keepdims=True) @ values[row, 0]
            if FAULT == "late-write" and start > 0:
                keys[row, :, start:] = np.roll(keys[row, :, start:], 1, 1)
        self.earlier = keys
        return y.transpose(0, 2, 1, 3).reshape(batch, fresh, -1), keys, values


class Prepared:
    def __init__(self, model):
        self.names = [value.name for value in model.graph.input]
        self.evaluator = ReferenceEvaluator(model, new_ops=[GroupQueryAttention])

    def run(self, inputs, **_):
        return self.evaluator.run(None, dict(zip(self.names, inputs, strict=True)))


def prepare(model, device="CPU", **_):
    return Prepared(model)
