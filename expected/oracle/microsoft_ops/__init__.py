"""The suite `microsoft`: nodes of ONNX Runtime's own domain, each with a formula in NumPy."""
