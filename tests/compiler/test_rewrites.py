import pytest
import torch

from composer.compiler.rewrites import for_the_cpu, rational_tanh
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
        torch.testing.assert_close(for_the_cpu(trace(torch.matmul, [a, right]), [a, right])(a, right), a @ b)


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
