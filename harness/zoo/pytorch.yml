# What the zoo's PyTorch exports need. conda-forge's PyTorch comes without CUDA.
name: onnx-parity-zoo
channels: [conda-forge]
dependencies:
  - python=3.12
  - pytorch-cpu=2.10.0
  - transformers=4.52.3
  - timm=1.0.27
  - onnx=1.21.0
  - pip
  - pip:
      - onnxruntime==1.32.0
      - onnxruntime-genai==0.9.2
      - onnx-ir==1.2.0
      - onnxscript==0.7.2
      - optimum==1.26.1
      - pytest==9.2.0
