from types import SimpleNamespace

import pytest
import torch
from torch import nn

from plc_lightning.training.hardware import FastConvolutions


@pytest.mark.parametrize(
    ("kernel", "stride", "shape"), [(3, 2, (1, 1)), (3, 2, (4, 1)), (3, 4, (3, 3)), (7, 1, (2, 2))]
)
def test_a_tiny_map_gives_the_right_gradient_in_bfloat16(kernel, stride, shape):
    torch.manual_seed(0)
    layer, maps = nn.Conv2d(192, 96, kernel, stride, kernel // 2), torch.randn(8, 192, *shape)
    (right,) = torch.autograd.grad(layer(maps).sum(), layer.weight)
    strategy = SimpleNamespace(root_device=torch.device("cpu"))
    FastConvolutions().setup(SimpleNamespace(strategy=strategy, precision="bf16-mixed"), layer, "fit")
    with torch.autocast("cpu"):
        output = layer(maps)
    assert output.dtype == torch.bfloat16
    torch.testing.assert_close(torch.autograd.grad(output.sum(), layer.weight)[0], right, atol=1e-4, rtol=0)
