"""``Rainbow`` with other defaults. Every argument can still be set."""

from functools import partialmethod
from typing import Any, ClassVar

from sb3_lunar.rainbow.rainbow import Rainbow

_PLAIN_NETWORK = {"dueling": False, "noisy": False, "head": "scalar"}


def _init_with(**defaults: Any) -> Any:
    """Rainbow's constructor with its switches off, but for ``defaults``."""
    return partialmethod(Rainbow.__init__, **{"double_q": False, "prioritized": False, "n_steps": 1, **defaults})


class VanillaDQN(Rainbow):
    """Every switch off: the update of SB3's DQN."""

    __init__ = _init_with()
    policy_defaults: ClassVar = _PLAIN_NETWORK


class DoubleDQN(Rainbow):
    """The double target alone."""

    __init__ = _init_with(double_q=True)
    policy_defaults: ClassVar = _PLAIN_NETWORK


class DuelingDQN(Rainbow):
    """The dueling head alone."""

    __init__ = _init_with()
    policy_defaults: ClassVar = {**_PLAIN_NETWORK, "dueling": True}


class PERDQN(Rainbow):
    """Prioritized replay on the dueling head."""

    __init__ = _init_with(prioritized=True)
    policy_defaults: ClassVar = DuelingDQN.policy_defaults


class FastDQN(Rainbow):
    """The mix that learns soonest and best: long returns, a coarse histogram head and advantage learning."""

    __init__ = _init_with(n_steps=8, advantage_learning=0.5)
    policy_defaults: ClassVar = {
        **_PLAIN_NETWORK,
        "head": "histogram",
        "n_atoms": 16,
        "net_arch": [128, 64],
        "layer_norm": True,
    }
