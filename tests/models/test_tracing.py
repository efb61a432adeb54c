import numpy as np
import onnxruntime
import pytest
import torch
import torch.nn.functional as F

from plc_lightning.models.tracing import write_graph


@pytest.mark.parametrize("mode", ["bicubic", "bilinear"])
@pytest.mark.parametrize("side", [11, 50])
def test_smooth_resizing_is_traced(tmp_path, mode, side):
    def resize(images):
        return F.interpolate(images, side, mode=mode, antialias=True)

    traced, other = torch.rand(2, 1, 3, 37, 37)
    write_graph(tmp_path / "g.onnx", torch.nn.Identity(), resize, {"images": traced}, "resized", {})
    (found,) = onnxruntime.InferenceSession(tmp_path / "g.onnx").run(None, {"images": other.numpy()})
    np.testing.assert_allclose(found, resize(other), atol=1e-5)
    assert [path.name for path in tmp_path.iterdir()] == ["g.onnx"]
