"""Real tensors. PyTorch is too large for CI, so these run where it is installed, as under scripts/gpu-check."""

import os

import pytest
from kernels import SAXPY, floats, saxpy

import weft

torch = pytest.importorskip("torch")

needs_gpu = pytest.mark.skipif("WEFT_CUDA_DRIVER" in os.environ, reason="the mock driver is in use")
BUSY_CYCLES = 100_000_000


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def place(request):
    return request.param


def test_tensors_are_used_in_place_by_the_short_way(place, long_ways):
    kernel, x, y = weft.Kernel(SAXPY), torch.arange(8.0, device=place), torch.ones(2, 5, device=place)
    for _ in range(3):
        kernel(2, x[3:], y[1], size=5)
    assert y.tolist() == [[1] * 5, [19, 25, 31, 37, 43]]
    assert len(long_ways) == (1 if hasattr(torch.Tensor, "__dlpack_c_exchange_api__") else 3)

    # Only one memory can show a write through the other parameter.
    alias = weft.Kernel("kernel void alias(const volatile int *a, volatile int *b) { b[0] = 5; b[1] = a[0]; }")
    data = torch.zeros(2, dtype=torch.int32, device=place)
    alias(data, data, size=1)
    assert data.tolist() == [5, 5]


def test_unsuitable_tensors_are_refused(place):
    x = torch.ones(4, device=place)
    saxpy(0, x, x, size=4)
    for wrong, error, words in [
        (x.double(), TypeError, "float64"),
        (x.bfloat16(), TypeError, "bfloat16"),
        (x.view(2, 2).T, ValueError, "not contiguous"),
        (x[:1].expand(4), ValueError, "not contiguous"),
        (x[:0], ValueError, "empty"),
        (x.to_sparse(), TypeError, "dense"),
        (x.to("meta"), TypeError, "meta"),
        (torch.complex(x, x)[:1].conj().imag, ValueError, "resolve_neg"),
        (x.clone().requires_grad_(), ValueError, "requires grad"),
        (torch.nn.Parameter(x), ValueError, "requires grad"),
    ]:
        with pytest.raises(error, match=words):
            saxpy(1, x, wrong, size=4)


def test_autograd_is_never_misled(place):
    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            y = torch.zeros_like(x)
            saxpy(3, x, y, size=len(x))
            return y

        @staticmethod
        def backward(context, gradient):
            return Triple.apply(gradient.contiguous())

    weight = torch.nn.Parameter(torch.ones(2, device=place))
    Triple.apply(weight).sum().backward()
    with torch.no_grad():
        saxpy(-1, weight.grad, weight, size=2)
    assert weight.tolist() == [-2, -2]

    kernel = weft.Kernel(SAXPY)
    for _ in range(2):
        saved = torch.ones(2, device=place)
        loss = (weight * saved).sum()
        kernel(1, saved, saved, size=2)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    with torch.inference_mode():
        inferred, fresh = torch.ones(2, device=place), weft.Kernel(SAXPY)
        for _ in range(2):
            fresh(1, inferred, inferred, size=2)
    assert inferred.tolist() == [4, 4]


def test_lazy_arrays_share_memory_both_ways(place):
    x = torch.arange(6.0, device=place).view(3, 2)
    assert torch.from_dlpack(weft.from_dlpack(x)).data_ptr() == x.data_ptr()
    result = torch.from_dlpack(weft.array(x) * 2 + weft.array(x.long()))
    assert (result.device, result.tolist()) == (x.device, (x * 3).tolist())
    assert weft.array(x.cpu().T).numpy().tolist() == x.T.tolist()


@needs_gpu
def test_a_kernel_takes_its_turn_on_the_current_stream():
    x, y = torch.zeros(1 << 20, device="cuda"), torch.zeros(1 << 20, device="cuda")
    kept, side = weft.Buffer.zeros(1 << 20, device="cuda"), torch.cuda.Stream()
    torch.cuda.synchronize()
    allocated = torch.cuda.memory_allocated()
    for stream in (torch.cuda.default_stream(), side, side):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(BUSY_CYCLES)
            x.fill_(3)
            y.fill_(1)
            saxpy(2, x, y, size=len(x))
            assert torch.cuda.memory_allocated() == allocated
            saxpy(1, y, kept, size=len(x))
            x.zero_()
            y.mul_(10)
            assert y.unique().tolist() == [70]
    assert set(kept.numpy().tolist()) == {21}
    with pytest.raises(ValueError, match="on the host"):
        saxpy(1, floats(1), y, size=1)


@needs_gpu
def test_a_graph_that_pytorch_captures_is_unharmed():
    x, graph = torch.ones(4, device="cuda"), torch.cuda.CUDAGraph()
    saxpy(1, x, x, size=4)
    with torch.cuda.graph(graph):
        x.add_(1)
        own = weft.Buffer(floats(1, 2), device="cuda")
        weft.Kernel("kernel void triple(float *x) { x[dispatch_x()] *= 3; }")(own, size=2)
        assert own.numpy().tolist() == [3, 6]
        del own
        with pytest.raises(weft.Error, match="capturing"):
            saxpy(1, x, x, size=4)
        x.mul_(10)
    graph.replay()
    assert x.tolist() == [30] * 4
