"""The zoo's train command with SBX's DQN and PPO in place of SB3's."""

import rl_zoo3.train
import sbx

if __name__ == "__main__":
    rl_zoo3.ALGOS.update(dqn=sbx.DQN, ppo=sbx.PPO)
    rl_zoo3.train.train()
