"""reports/conversions.md."""

from importlib.metadata import version

from counterparts import NAMED_COSINE, UNNAMED_SQNR
from peers import PEERS, THRESHOLD, WORSE_BY, Contest
from planted import LINING_UP
from scores import FLOAT16_SQNR, LEAST_LINED_UP, Score
from tables import machine, table


def count(scores: list[Score]) -> str:
    return f"{sum(score.is_right for score in scores)} of {len(scores)}"


def section(scores: list[Score]) -> str:
    rows = ([s.name, *s.cells.values(), "yes" if s.is_right else "**no**"] for s in scores)
    misses = [
        f"- {s.name}: {'; '.join(s.notes or [s.answer.result['message']])}"
        for s in scores
        if not s.is_right
    ]
    return "\n".join([table(["Case", *scores[0].cells, "Right"], rows), "", *misses]).strip()


def contest_section(contest: Contest) -> str:
    rows = table(list(contest.rows[0]), (list(row.values()) for row in contest.rows))
    return f"### {contest.name}\n\n{contest.about}\n\n{contest.ours}\n\n{rows}"


def report(scores: dict[str, list[Score]], contests: list[Contest], note: str) -> str:
    forms = {variant.form: variant.about for variant in LINING_UP}
    polygraphy, debugger = PEERS
    steps = [
        ["`onnx-parity compare`", "One command", "A verdict, a node and a cause"],
        [
            f"Polygraphy {version('polygraphy')}",
            f"[A script](../harness/zoo/{polygraphy.script.name}) of {polygraphy.lines()} lines: "
            "write a data loader, run A and save every tensor, run B against them",
            "A log, with a pass or a fail for each tensor",
        ],
        [
            debugger.name,
            f"[A script](../harness/zoo/{debugger.script.name}) of {debugger.lines()} lines: "
            "augment and run both models, then match weights and activations. For QDQ only",
            "The SQNR of each weight and activation",
        ],
    ]
    totals = [
        [
            f"Forms of MiniLM with at least {LEAST_LINED_UP:.0%} lined up",
            count(scores["lining-up"]),
        ],
        ["Planted faults whose node is named", count(scores["faults"])],
        ["Equivalent rewrites that pass", count(scores["equivalents"])],
        ["Overflows that the proposal repairs", count(scores["repairs"])],
    ]
    contest_sections = "\n\n".join(map(contest_section, contests))
    return f"""# Conversions

`ci/zoo --conversions --publish` wrote this page. It measures `onnx-parity compare` on MiniLM-L6,
ResNet-18 and Whisper-tiny, against answers that come from ONNX Runtime {version("onnxruntime")}
and the reference evaluator of ONNX {version("onnx")}. The machine has {machine()}.

Each command has the default backend, no thresholds and one given input: two sentences of 8 tokens
with padding, an image of 64 by 64 pixels of noise, or two seconds of noise with 4 tokens. Seconds
are the wall time of one run, and SQNR is in decibels. In a renamed model, every node, weight and
inner tensor has a random number for a name. The tables show the old names. {note}

{table(["Measure", "Result"], totals)}

## Lining up

A is MiniLM as published in float32. These commands have `--no-variations`, and the later ones do
not. With variations, `compare` fails the form `fused`, and rightly: its attention takes a mask for
a length, so ONNX Runtime's outputs differ grossly from A's under left padding. The SQNR
of `compare` leaves out the padding, and that on ONNX Runtime does not.

{table(["B", "Is from"], ([form, about] for form, about in forms.items()))}

ONNX Runtime runs both models with every tensor exposed and no optimisation. A tensor counts if it
is the output of a node of B and depends on the inputs, if only on their shapes. It has a
counterpart if A has a tensor of the same name with a cosine of at least {NAMED_COSINE}, or else one
within {UNNAMED_SQNR:.0f} dB. Any tensor of A with the same values as that one is as right.

"Lined up" is the share of those for which `compare` gives a right counterpart, and "Wrong" is the
number for which it gives another. "Extra" counts the tensors that it pairs although they have no
counterpart by this rule, such as the integers of a quantiser. A row is also wrong unless a
quantised form gets `mismatch, precision`, and any other form `pass`.

{section(scores["lining-up"])}

## Planted faults

A is the float32 original. The right node is the one that was edited or that reads the edited
constant, and any of them if there are several. "Change" is the SQNR of B's outputs on ONNX Runtime,
against those of the same form without the fault.

For an overflow, A gets a rescaling that leaves its outputs as they were, and B is that A in
float16. The right node is the first to overflow. ONNX Runtime's CPU provider can hide an overflow,
so here ONNX's reference computes each node in float32, and each result is then rounded to float16.
"Change" is then against the original's outputs.

{section(scores["faults"])}

## Equivalent rewrites

{section(scores["equivalents"])}

## Repairs

ONNX Runtime's float16 converter converts A again, with the proposal's nodes as its
`node_block_list`. "Before" and "After" are the SQNR of the outputs against the original's, on
ONNX's reference as above. "Promised" is the figure in the proposal. A repair is right if the new
file reaches {FLOAT16_SQNR:.0f} dB and passes `compare`.

{section(scores["repairs"])}

## The same job in other tools

{table(["Tool", "Steps", "Gives"], steps)}

Both peers match tensors by name, so these three faults are in models that keep their names. Neither
names a node, so each one's list is read in three ways: the tensor with the lowest SQNR, the first
in the graph's order under {THRESHOLD} dB, and the first that is {WORSE_BY} dB worse than in the
same conversion without the fault. The last needs a sound conversion, which a user seldom has, and
its second run is not in the time.

Polygraphy is used as its guide to debugging accuracy says, with every tensor marked as an output.
Its `debug reduce` is for when that hides the fault, and is not used. Tensors that it pairs by
position, for want of a name, are left out. For the debugger, an activation's SQNR is `xmodel_err`.

Two things look like faults in Polygraphy's log, and a reader who knows of them can pass over them.
The quantiser folds each Relu into the quantisation after it, and gives the Relu's name to the
tensor before. The float16 converter makes MiniLM's mask, `/Mul_output_0`, -65504 for -3.4e38.

{contest_sections}
"""
