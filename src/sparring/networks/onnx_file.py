"""A portable module as an ONNX file."""

import importlib.util
import logging
import warnings

import torch

from sparring.errors import InputError
from sparring.networks.portable import PortableModule

OPSET = 18


def as_onnx(module: PortableModule) -> bytes:
    """With its weights inside, and for batches of any size."""
    if not importlib.util.find_spec("onnxscript"):
        raise InputError("ONNX needs more packages; add them with: pip install 'sparring[onnx]'")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists what torchvision would add
    batch = {0: torch.export.Dim("batch")}
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module,
                tuple(module.example.values()),
                input_names=module.inputs,
                output_names=module.outputs,
                dynamic_shapes=[batch] * len(module.inputs),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = " ".join(str(error.__cause__ or error).split())[:300]
        raise InputError(f"torch cannot write this network as ONNX: {cause}") from None
    assert program
    model = program.model_proto
    if not all(given.type.tensor_type.shape.dim[0].dim_param for given in model.graph.input):
        raise InputError(
            "the network turns the batch's size into a plain number, so its ONNX file would take "
            "only one size; write x.shape[0] in place of len(x)"
        )
    return bytes(model.SerializeToString())
