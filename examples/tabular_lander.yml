# sb3-lunar train --algo sarsa --env LunarLander-v3 -conf examples/tabular_lander.yml
# The grid is an aid made for the lander.
LunarLander-v3:
  policy: TabularPolicy
  n_timesteps: 1500000
  n_envs: 8
  learning_rate: lin_0.15
  gamma: 0.98
  n_steps: 4
  exploration_fraction: 0.5
  exploration_initial_eps: 0.3
  exploration_final_eps: 0.01
  env_wrapper:
    - sb3_lunar.Discretize:
        edges:
          - [-0.15, 0.15]               # x
          - [0.1, 0.5]                  # y
          - [-0.15, -0.03, 0.03, 0.15]  # vx
          - [-0.5, -0.25, -0.1, -0.01]  # vy
          - [-0.15, -0.04, 0.04, 0.15]  # angle
          - [-0.15, -0.04, 0.04, 0.15]  # angular velocity
          - [0.5]                       # left leg
          - [0.5]                       # right leg
