"""As much of CuPy and PyTorch as Weft touches, on the mock driver. That puts off each command until something waits for
its stream, so a missing order between streams gives a wrong result."""

import ctypes
import os
from ctypes import CFUNCTYPE, POINTER, byref, c_int, c_int32, c_int64, c_size_t, c_uint64, c_void_p, py_object
from types import SimpleNamespace

import numpy as np

UNORDERED = 1


class MockState(ctypes.Structure):
    """The start of mock_state."""

    _fields_ = (
        ("sizes", c_int * 5),
        ("memory_size", c_uint64),
        *((name, ctypes.c_bool) for name in ("no_pools", "shares_streams")),
    )


driver = ctypes.CDLL(os.environ["WEFT_CUDA_DRIVER"])
MockState.in_dll(driver, "mock").shares_streams = True


def call(name, *arguments):
    context = c_void_p()
    assert not driver.cuDevicePrimaryCtxRetain(byref(context), 0)
    assert not driver.cuCtxPushCurrent_v2(context)
    assert not getattr(driver, name)(*arguments)
    assert not driver.cuCtxPopCurrent_v2(byref(context))


class Stream:
    def __init__(self, address=None):
        made = c_void_p(address)
        if address is None:
            call("cuStreamCreate", byref(made), UNORDERED)
        self.ptr = self.cuda_stream = made.value or 0

    def synchronize(self):
        call("cuStreamSynchronize", c_void_p(self.ptr))


class GpuArray:
    """`now` is the device's memory as it stands, with no wait."""

    current: Stream

    def __init__(self, *values, dtype=np.float32):
        self.dtype, self.shape, address = np.dtype(dtype), (len(values),), c_uint64()
        size = len(values) * self.dtype.itemsize
        call("cuMemAlloc_v2", byref(address), c_size_t(size))
        self.address = address.value
        self.now = np.frombuffer((ctypes.c_char * size).from_address(self.address), dtype)
        self.now[:] = values

    def queue_write(self, *values):
        data = np.array(values, self.dtype)
        arguments = c_uint64(self.address), c_void_p(data.ctypes.data), c_size_t(data.nbytes)
        call("cuMemcpyHtoDAsync_v2", *arguments, c_void_p(self.current.ptr))

    def read(self):
        self.current.synchronize()
        return self.now.tolist()


class CupyArray(GpuArray):
    _c_contiguous = True
    data = property(lambda self: SimpleNamespace(ptr=self.address, device_id=0))
    flags = property(lambda self: SimpleNamespace(c_contiguous=self._c_contiguous))


cupy = SimpleNamespace(ndarray=CupyArray, cuda=SimpleNamespace(get_current_stream=lambda device: CupyArray.current))


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        *((name, c_int32) for name in ("device_type", "device_id", "ndim")),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


@CFUNCTYPE(c_int, py_object, POINTER(DLTensor))
def view_tensor(tensor, out):
    out[0] = DLTensor(tensor.address, 2, 0, 1, 2, 32, 1, tensor.extents, tensor.strides, 0)
    return 0


@CFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p))
def current_work_stream(device_type, device_id, out):
    out[0] = Tensor.current.ptr
    return 0


# DLPackExchangeAPI, of version 1.3.
API = (c_void_p * 7)(1 | 3 << 32, *[None] * 4, *(ctypes.cast(f, c_void_p) for f in (view_tensor, current_work_stream)))
API_NAME = b"dlpack_exchange_api"
new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, ctypes.c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))


class Tensor(GpuArray):
    __dlpack_c_exchange_api__ = new_capsule(API, API_NAME, None)
    requires_grad = is_nested = negated = False
    layout, device, version = "strided", SimpleNamespace(type="cuda", index=0), 0

    def __init__(self, *values):
        super().__init__(*values)
        self.extents, self.strides = (c_int64 * 1)(len(values)), (c_int64 * 1)(1)
        self.dtype = "torch.float32"
        self.data_ptr, self.numel = lambda: self.address, lambda: len(values)
        self.is_neg, self.is_inference = lambda: self.negated, lambda: False
        self.is_contiguous = lambda: self.strides[0] == 1

    def queue_write(self, *values):
        GpuArray.queue_write(SimpleNamespace(dtype="f4", address=self.address, current=self.current), *values)

    def note_change(self):
        self.version += 1


torch = SimpleNamespace(
    Tensor=Tensor,
    strided="strided",
    grad_enabled=True,
    is_grad_enabled=lambda: torch.grad_enabled,
    nn=SimpleNamespace(Parameter=None),
    cuda=SimpleNamespace(current_stream=lambda device: Tensor.current),
    autograd=SimpleNamespace(graph=SimpleNamespace(increment_version=Tensor.note_change)),
    _C=SimpleNamespace(_increment_version=lambda tensors: tensors[0].note_change()),
)


def tensor_in(capsule):
    """The DLTensor of a versioned capsule."""
    pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
    return DLTensor.from_address(pointer(capsule, b"dltensor_versioned") + 32)
