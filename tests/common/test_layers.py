import math
import platform

import pytest
import torch as th
from torch.nn import functional as F

from sb3_lunar.common.layers import FittedScale, NoisyLinear, linear


@pytest.mark.parametrize(("batch", "inputs", "outputs"), [(3, 4, 5), (128, 256, 256), (700, 65, 131)])
def test_linear_and_its_gradient_match_torch_at_every_size(batch, inputs, outputs, monkeypatch):
    # Any x86 processor can check the oneDNN path, also one that would not choose it.
    monkeypatch.setattr("sb3_lunar.common.layers._USE_ONEDNN", platform.machine() in ("x86_64", "AMD64"))
    th.manual_seed(0)
    args = [th.randn(shape, requires_grad=True) for shape in ((batch, inputs), (outputs, inputs), (outputs,))]
    upstream = th.randn(batch, outputs)
    ours, torchs = linear(*args), F.linear(*args)
    th.testing.assert_close(ours, torchs, atol=1e-3, rtol=1e-4)
    grads = [th.autograd.grad(result, args, upstream) for result in (ours, torchs)]
    th.testing.assert_close(*grads, atol=1e-3, rtol=1e-4)


def test_noisy_layer_is_its_mean_unless_asked_even_in_training_mode():
    layer, inputs = NoisyLinear(4, 3).train(), th.randn(2, 4)
    assert th.equal(layer(inputs), F.linear(inputs, layer.weight, layer.bias))


def test_factorised_noise_has_the_papers_variance():
    th.manual_seed(0)
    layer, inputs = NoisyLinear(4, 50, noise_scale=0.5).eval(), th.ones(1, 4)
    with th.no_grad():
        noise = th.cat([layer(inputs, noisy=True) - layer(inputs) for _ in range(4000)])
    factor_variance = math.sqrt(2 / math.pi)  # of sign(x) * sqrt(|x|)
    assert noise.mean() == pytest.approx(0, abs=0.01)
    assert noise.var() == pytest.approx(0.25**2 * factor_variance * (4 * factor_variance + 1), rel=0.05)


def test_a_fitted_scale_ignores_zeros_and_leaves_unseen_features_alone():
    scale = FittedScale(4)
    # Steady and small; a flag that is seldom set; mixed sizes; never seen
    features = th.tensor([[0.01, 0, 1, 0], [-0.01, 0, -3, 0], [0.01, 0, 0, 0], [0.01, 1, 0, 0]])
    scale.fit(features, rate=1)
    th.testing.assert_close(scale(th.ones(4)), th.tensor([100, 1, 0.4, 1]))
