"""Export to one int8 ONNX file. Only the loader works without torch."""
