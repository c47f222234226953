#!/usr/bin/env bash
# Compares two models layer by layer in Polygraphy: peer_polygraphy.sh A B INPUTS.npz DECIBELS.
# It logs each tensor's signal-to-noise ratio, and exits 1 if any is under DECIBELS.
set -euo pipefail
export ORT_DISABLE_TELEMETRY=1

echo "import numpy; load_data = lambda: [dict(numpy.load('$3'))]" >loader.py
polygraphy run "$1" --onnxrt --onnx-outputs mark all --data-loader-script loader.py \
  --save-inputs inputs.json --save-outputs a.json
polygraphy run "$2" --onnxrt --onnx-outputs mark all --load-inputs inputs.json \
  --load-outputs a.json --compare snr --snr-threshold "$4"
