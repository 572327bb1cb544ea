import pytest
import torch

from composer.compiler import native
from composer.compiler.rewrites import for_the_cpu, has_only_plain_products, rational_tanh
from composer.compiler.tracing import operations, trace


def test_the_fast_tanh_is_exact_to_float32():
    x = torch.cat([torch.linspace(-12, 12, 200_001), torch.logspace(-30, 30, 2_001), torch.tensor([0, torch.inf])])
    torch.testing.assert_close(rational_tanh(x).double(), x.double().tanh(), rtol=5e-7, atol=0)
    assert rational_tanh(x).abs().max() <= 1
    assert rational_tanh(torch.tensor(torch.nan)).isnan()


@pytest.mark.parametrize("shape", [(2, 16, 32), (16, 3, 32), (16, 32, 4), (1, 1, 1), (16, 16, 16)])
@pytest.mark.parametrize("batch", [(), (3,)])
def test_rewritten_products_are_the_same_products(shape, batch):
    rows, inner, columns = shape
    generator = torch.Generator().manual_seed(0)
    a, b = (torch.randn(*batch, *size, generator=generator) for size in ((rows, inner), (inner, columns)))
    for right in (b, b.mT.contiguous().mT):
        torch.testing.assert_close(for_the_cpu(torch.matmul, [a, right])(a, right), a @ b)


def test_equal_work_is_shared_but_not_across_a_write():
    def stage(table, index, out):
        before = table[index] + table[index]
        table.index_put_((index,), before)
        out.copy_(table[index] + before)

    buffers = [torch.arange(4.0), torch.tensor([1, 3]), torch.zeros(2)]
    traced = trace(stage, buffers)
    traced(*buffers)
    assert buffers[2].tolist() == [4, 12]
    assert [node.target for node in operations(traced)].count(torch.ops.aten.index.Tensor) == 2


def pairs_and_softmaxes(x, y):
    pairs = x[:, :, None] - y[:, None, :]
    losses = torch.where(pairs.abs() < 1, pairs * pairs, pairs.abs()) * (pairs < 0)
    return (losses.sum(-1) * x.log_softmax(-1) + x.softmax(0)).sum()


def test_rewritten_gradients_are_the_same_gradients():
    generator = torch.Generator().manual_seed(0)
    buffers = [torch.randn(64, size, generator=generator) for size in (12, 20)]
    gradient = torch.func.grad(pairs_and_softmaxes, (0, 1))
    rewritten = for_the_cpu(gradient, buffers)
    torch.testing.assert_close(rewritten(*buffers), gradient(*buffers), rtol=1e-4, atol=1e-3)
    flags = [node for node in operations(rewritten) if node.meta["val"].dtype == torch.bool]
    assert flags and all(len(node.users) == 1 for node in flags)


def test_inductor_writes_the_products_unless_blas_is_needed():
    layer, x = torch.nn.Linear(16, 16).requires_grad_(False), torch.zeros(16, 16)
    buffers = [x, layer.weight, layer.bias]
    assert has_only_plain_products(for_the_cpu(torch.nn.functional.linear, buffers))
    assert not has_only_plain_products(for_the_cpu(torch.nn.functional.linear, [b.double() for b in buffers]))
    assert not has_only_plain_products(for_the_cpu(torch.conv2d, [x[None, None], x[None, None]]))


@pytest.mark.parametrize("threads", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_compiled_products_of_awkward_shapes(threads):
    def products(*tensors):
        for a, b, out in zip(tensors[::3], tensors[1::3], tensors[2::3], strict=True):
            out.copy_(a @ b.mT)
        return ()

    generator, buffers = torch.Generator().manual_seed(0), []
    for batch, rows, inner, columns in [(1, 9, 9, 9), (1, 64, 20_000, 96), (3, 17, 300, 51), (2, 400, 300, 256)]:
        buffers += [torch.randn(batch, size, inner, generator=generator) for size in (rows, columns)]
        buffers.append(torch.zeros(batch, rows, columns))
    traced = for_the_cpu(products, buffers)
    key = native.library_key(traced, buffers, threads)
    native.build({key: (traced, buffers)}, threads)
    native.load(key, buffers)()
    for a, b, out in zip(buffers[::3], buffers[1::3], buffers[2::3], strict=True):
        torch.testing.assert_close(out, a @ b.mT, rtol=1e-4, atol=1e-2)
