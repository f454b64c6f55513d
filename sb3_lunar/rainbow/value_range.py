"""Widening the atoms of a categorical or histogram head while keeping what the networks have learned."""

import math
from collections.abc import Iterable

import torch as th
from torch import Tensor

from sb3_lunar.common.targets import categorical_projection
from sb3_lunar.rainbow.heads import AtomHead
from sb3_lunar.rainbow.networks import ValueNetwork
from sb3_lunar.rainbow.policies import RainbowPolicy

# The share of the range that is added beyond a target that left it, so that widening stays rare.
HEADROOM = 0.15
# An atom outside the old range starts with the nearest old logit less this much, per atom of distance and at most:
# unlikely enough to leave values in place, and likely enough to be learned soon.
LOGIT_DROP, MAX_LOGIT_DROP = 3.0, 6.0


def widen_if_left(policy: RainbowPolicy, lowest: float, highest: float) -> bool:
    """Make the head's range cover ``lowest`` to ``highest``, and say whether it had to change."""
    head = policy.q_net.head
    assert isinstance(head, AtomHead)
    low, high = head.value_range
    # Targets that are not finite are left to stop training at the gradient, with the networks intact.
    if (low <= lowest and highest <= high) or not math.isfinite(highest - lowest):
        return False
    headroom = HEADROOM * (max(high, highest) - min(low, lowest))
    atoms = head.atoms_for(lowest - headroom if lowest < low else low, highest + headroom if highest > high else high)
    _move_atoms(head, {policy.learner, policy.q_net, policy.q_net_target}, atoms.to(policy.device))
    return True


@th.no_grad()
def _move_atoms(head: AtomHead, networks: Iterable[ValueNetwork], new: Tensor) -> None:
    """Logits are linear in the last layers' parameters, so interpolating those interpolates the logits."""
    old = head.atoms
    interpolation = categorical_projection(new.unsqueeze(1), old.new_ones(head.size, 1), old)  # (new, old)
    atoms_outside = (new - new.clamp(old[0], old[-1])).abs() / (new[1] - new[0])
    drop = (LOGIT_DROP * atoms_outside).clamp(max=MAX_LOGIT_DROP)
    for network in networks:
        layers = network.output_layers()
        for param in (param for layer in layers for param in layer.parameters()):
            param.copy_(_resample(param, interpolation))
        layers[0].bias.view(-1, head.size).sub_(drop)
    old.copy_(new)


def _resample(param: Tensor, interpolation: Tensor) -> Tensor:
    by_atom = param.view(len(param) // len(interpolation), len(interpolation), -1)  # (actions, atoms, inputs)
    return (interpolation @ by_atom).view_as(param)
