"""Cases whose names would do harm if a report took them for markup, a formula or a command."""

import json

from support import f32, model_from, write_case

NODE = "</script><img onerror=document.title='hit' src=x><!--"
FOLDER = "=1+1 `touch hit` $(touch hit) 'a|b' [c](d) <b>&amp; \x1b[2J\n# www.e"
OP = "=SUM(1,2)"
BACKEND = "@<i>mine"
NEG = "g (float[3] x) => (float[3] y) { y = Neg(x) }"


def run_awkward_names(parity):
    """One pass, one mismatch with an override, and one unsupported op, on two backends."""
    suite = parity.folder / "s"
    write_case(suite / "right", NEG.replace("Neg", "Abs"), [f32(1, -2, 3)], [f32(1, 2, 3)])
    model = model_from(NEG)
    model.graph.node[0].name = NODE
    write_case(suite / FOLDER, model, [f32(1, 2, 3)], [f32(-1, -2, 7.5)])
    model.graph.node[0].op_type = OP
    write_case(suite / "novel", model, [f32(1, 2, 3)], [f32(1, 2, 3)])
    override = {"case": f"s/{FOLDER}", "rtol": 0.01, "reason": NODE}
    expected = json.dumps({"schema": 1, "tolerances": [override]})
    (parity.folder / f"{BACKEND}.json").write_text(expected)
    backends = ["--backend", f"{BACKEND}=cpu", "--backend", "autodiff-cpu"]
    return parity("run", suite, *backends, "--grad", "--expected", ".")
