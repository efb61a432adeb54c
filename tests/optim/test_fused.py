import pytest
import torch
from jobs import settings

from plc_lightning.experiment.trainer import optimizer_factory
from plc_lightning.optim.fused import match_state_layout


@pytest.mark.parametrize("options", [[], ["+optim.dampening=0.5", "optim.nesterov=false"], ["optim=adamw"]])
def test_an_overflow_in_the_first_step_leaves_no_trace(options, monkeypatch):
    monkeypatch.setattr(torch, "empty_like", lambda like: torch.full_like(like, torch.nan))

    def weights_after(gradients, *more):
        weights, scaler = torch.nn.Parameter(torch.ones(4)), torch.amp.GradScaler("cpu")
        optimizer = optimizer_factory(settings(*options, *more))([weights])
        for gradient in gradients:
            optimizer.zero_grad()
            scaler.scale(weights.sum() * gradient).backward()
            scaler.step(optimizer)
            scaler.update()
        return weights

    torch.testing.assert_close(weights_after([torch.inf, 1, 2]), weights_after([1, 2], "speed.fused=false"))


def test_momentum_saved_in_another_layout_moves_the_right_weights():
    momentum = torch.arange(24.0).view(1, 6, 2, 2)
    weights = torch.nn.Parameter(torch.zeros(1, 6, 2, 2))
    weights.grad = torch.zeros_like(weights)
    optimizer = torch.optim.SGD([weights], lr=1, momentum=0.5, fused=True)
    optimizer.state[weights]["momentum_buffer"] = momentum.to(memory_format=torch.channels_last)
    match_state_layout(optimizer)
    optimizer.step()
    assert weights.equal(-momentum / 2)
