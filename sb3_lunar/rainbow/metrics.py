"""What training writes to SB3's logger. docs/tensorboard.md explains each tag."""

import warnings
from typing import TYPE_CHECKING

from sb3_lunar.common.prioritized import PrioritizedReplayBuffer
from sb3_lunar.common.replay import MultiStepReplayBuffer
from sb3_lunar.rainbow.heads import AtomHead
from sb3_lunar.rainbow.update import Outcome

if TYPE_CHECKING:
    from sb3_lunar.rainbow.rainbow import Rainbow


def record_update(model: Rainbow, outcome: Outcome) -> None:
    record, scale = model.logger.record, model.reward_scale
    record("train/loss", outcome.loss)
    record("train/grad_norm", outcome.grad_norm)
    record("train/mean_q", scale * outcome.mean_q)
    record("train/td_error", scale * outcome.td_error)
    buffer = model.replay_buffer
    if isinstance(buffer, PrioritizedReplayBuffer):
        record("replay/beta", buffer.beta)
        record("replay/max_priority", buffer.max_priority)
        record("replay/mean_priority", buffer.mean_updated_priority)
    if model.warmup_updates and isinstance(buffer, MultiStepReplayBuffer):
        record("train/gamma", buffer.gamma)
    if model.policy.noisy:
        record("train/noise_scale", outcome.noise_scale)
    head = model.policy.q_net.head
    if isinstance(head, AtomHead):
        _record_range(model, head, outcome)


def _record_range(model: Rainbow, head: AtomHead, outcome: Outcome) -> None:
    low, high = head.value_range
    model.logger.record("train/v_min", model.reward_scale * low)
    model.logger.record("train/v_max", model.reward_scale * high)
    if head.adaptive:
        return
    # A value right at the end of the range is often learned a shade past it.
    slack = 0.001 * (high - low)
    values = outcome.target_values.cpu().numpy()
    outside = values[(values < low - slack) | (values > high + slack)]
    model.logger.record("train/out_of_range", len(outside) / len(values))
    if len(outside) and not model._range_was_left:
        model._range_was_left = True
        message = (
            f"A target of {outside[0]:.4g} is outside the value range (v_min={low:.4g}, v_max={high:.4g}) and was "
            "clipped. Widen the range, or leave it out to have it fitted. train/out_of_range counts these."
        )
        model.logger.warn(message)
        warnings.warn(message, stacklevel=1)
