"""Dynamic int8 quantization of an ONNX graph.

ONNX Runtime's own scales activations over the whole batch, so that an action would depend on its batch-mates. Here each
observation has its own scale, and so has each output channel of the weights.
"""

from collections.abc import Collection
from itertools import count
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

# Signed numbers are stored as bytes around this: x86's signed kernels saturate on processors without VNNI.
ZERO_POINT = 128


def layer_sizes(model: onnx.ModelProto) -> dict[str, int]:
    """The layers that can be quantized, from first to last, and how many weights each has."""
    return {name: weights.size for name, (_, weights) in _layers(model).items()}


def quantized(model: onnx.ModelProto, layers: Collection[str]) -> onnx.ModelProto:
    """A copy with those layers in int8, and without the names and notes that would outweigh a small network."""
    chosen = {node.output[0]: weights for name, (node, weights) in _layers(model).items() if name in layers}
    builder = _Builder(model.graph)
    for node in model.graph.node:
        if node.output[0] in chosen:
            builder.add_int8_layer(node, chosen[node.output[0]])
        else:
            builder.add_copy(node)
    return helper.make_model(builder.finish(), opset_imports=model.opset_import, ir_version=model.ir_version)


def quantize_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers from -127 to 127, and a scale for each output channel, which is the first axis."""
    peaks = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True)
    # Two bytes are enough for a scale, since the weights are fitted to it after it is rounded.
    scales = np.maximum(peaks / 127, 1e-30).astype(ml_dtypes.bfloat16)
    return np.rint(weights / scales.astype(np.float32)).clip(-127, 127), scales.ravel()


def _layers(model: onnx.ModelProto) -> dict[str, tuple[NodeProto, np.ndarray]]:
    """Each layer's node, and its weights with the output channels first."""
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    layers: dict[str, tuple[NodeProto, np.ndarray]] = {}
    for node in model.graph.node:
        if node.op_type not in ("Gemm", "MatMul", "Conv") or node.input[1] not in stored:
            continue
        weights, options = numpy_helper.to_array(stored[node.input[1]]), _options(node)
        is_plain = (options.get("alpha", 1), options.get("beta", 1), options.get("transA", 0)) == (1, 1, 0)
        if is_plain and weights.dtype == np.float32 and (weights.ndim == 2 or node.op_type == "Conv"):
            name = node.input[1].removeprefix("policy.").removesuffix(".weight")
            name += f"#{len(layers)}" if name in layers else ""
            layers[name] = node, weights if node.op_type == "Conv" or options.get("transB") else weights.T
    return layers


def _options(node: NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


class _Builder:
    def __init__(self, source: onnx.GraphProto) -> None:
        self._source = source
        self._nodes: list[NodeProto] = []
        self._stored = {tensor.name: tensor for tensor in source.initializer}
        self._never_negative: set[str] = set()
        self._names = (f"int8/{index}" for index in count())
        self._constants: dict[tuple, str] = {}

    def add_copy(self, node: NodeProto) -> None:
        self._nodes.append(NodeProto(op_type=node.op_type, input=node.input, output=node.output))
        self._nodes[-1].attribute.extend(node.attribute)
        if node.op_type == "Relu" or (node.op_type == "Reshape" and node.input[0] in self._never_negative):
            self._never_negative.add(node.output[0])

    def add_int8_layer(self, node: NodeProto, weights: np.ndarray) -> None:
        inputs, is_conv = node.input[0], node.op_type == "Conv"
        # After a ReLU, all 256 levels go to positive numbers.
        is_signed = inputs not in self._never_negative
        levels, zero = (127, self._constant(np.uint8(ZERO_POINT))) if is_signed else (255, self._constant(np.uint8(0)))
        axes = self._constant(np.arange(1, weights.ndim) if is_conv else np.array([-1]))
        peaks = self._add("ReduceMax", self._add("Abs", inputs) if is_signed else inputs, axes)
        # A row of zeros gives 0/0 here. Whatever byte that becomes is multiplied by its peak of 0 below.
        steps = self._add(
            "QuantizeLinear", self._add("Div", inputs, peaks), self._constant(np.float32(1 / levels)), zero
        )

        whole, scales = quantize_weights(weights)
        stored = self._constant(((whole if is_conv else whole.T) + ZERO_POINT).astype(np.uint8))
        operation, options = ("ConvInteger", _options(node)) if is_conv else ("MatMulInteger", {})
        sums = self._add(operation, steps, stored, zero, self._constant(np.uint8(ZERO_POINT)), **options)

        # ONNX Runtime works these factors out once, as it loads the file.
        per_channel = (-1, *[1] * (weights.ndim - 2))
        factors = self._add("Cast", self._constant(scales.reshape(per_channel)), to=TensorProto.FLOAT)
        factors = self._add("Mul", factors, self._constant(np.float32(1 / levels)))
        outputs = self._add("Mul", self._add("Mul", self._add("Cast", sums, to=TensorProto.FLOAT), peaks), factors)
        if len(node.input) > 2:
            bias = (
                self._add("Reshape", node.input[2], self._constant(np.array(per_channel))) if is_conv else node.input[2]
            )
            self._add("Add", outputs, bias)
        self._nodes[-1].output[0] = node.output[0]

    def finish(self) -> onnx.GraphProto:
        """The graph, with numbers for names."""
        inputs, outputs = self._source.input, self._source.output
        short = {"": "", **{each.name: each.name for each in (*inputs, *outputs)}}
        for node in self._nodes:
            for names in (node.input, node.output):
                names[:] = [short.setdefault(name, str(len(short))) for name in names]
        used = [
            numpy_helper.from_array(numpy_helper.to_array(tensor), short[name])
            for name, tensor in self._stored.items()
            if name in short
        ]
        ends = ([helper.make_value_info(each.name, each.type) for each in side] for side in (inputs, outputs))
        return helper.make_graph(self._nodes, "policy", next(ends), next(ends), used)

    def _add(self, operation: str, *inputs: str, **options: Any) -> str:
        self._nodes.append(helper.make_node(operation, inputs, [next(self._names)], **options))
        return self._nodes[-1].output[0]

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        name = self._constants.setdefault((array.dtype, array.shape, array.tobytes()), next(self._names))
        self._stored[name] = numpy_helper.from_array(array, name)
        return name
