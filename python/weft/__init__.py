"""Write a kernel once, and run it in place on NumPy, PyTorch and CuPy arrays, on the CPU's vector units or a GPU."""

from . import _native
from ._array import Array, array, evaluate, from_dlpack
from ._array_math import (
    RowFunction,
    apply,
    clamp,
    cos,
    dot,
    exp,
    floor,
    fround,
    gather,
    interleave,
    log,
    maximum,
    minimum,
    norm,
    parse,
    sequence,
    sin,
    sqrt,
    tan,
    where,
)
from ._device import Device, Stream, devices, synchronize
from ._errors import ArgumentError, CompileError, Error, OutOfMemoryError, ValidationError
from ._graph import Graph, Node, Replay, Scratch
from ._js import JsImage, JsKernel, JsTexture
from ._kernel import Kernel
from ._parameters import Parameter
from ._resources import Buffer, Image

__version__ = _native.VERSION

__all__ = [
    "ArgumentError",
    "Array",
    "Buffer",
    "CompileError",
    "Device",
    "Error",
    "Graph",
    "Image",
    "JsImage",
    "JsKernel",
    "JsTexture",
    "Kernel",
    "Node",
    "OutOfMemoryError",
    "Parameter",
    "Replay",
    "RowFunction",
    "Scratch",
    "Stream",
    "ValidationError",
    "apply",
    "array",
    "clamp",
    "cos",
    "devices",
    "dot",
    "evaluate",
    "exp",
    "floor",
    "from_dlpack",
    "fround",
    "gather",
    "interleave",
    "log",
    "maximum",
    "minimum",
    "norm",
    "parse",
    "sequence",
    "sin",
    "sqrt",
    "synchronize",
    "tan",
    "where",
]

# Pickles and tracebacks name these by their public homes, which stay when the modules behind them change.
for _name in __all__:
    globals()[_name].__module__ = __name__
