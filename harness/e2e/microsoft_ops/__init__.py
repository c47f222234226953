"""NumPy formulas and test nodes for the ops of ONNX Runtime's own domain, by family."""
