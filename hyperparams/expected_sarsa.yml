# n-step Expected SARSA.

default: &default
  policy: MlpPolicy
  n_timesteps: 500000
  n_envs: 64
  learning_rate: lin_7e-4
  n_steps: 8
  batch_size: 64
  gradient_steps: 1
  exploration_fraction: 0.05
  exploration_final_eps: 0.03
  # Large rewards would put nearly every error in the Huber loss's linear part, which learns medians, and slowly.
  normalize: {norm_obs: false, norm_reward: true}
  policy_kwargs: {net_arch: [128, 64]}

CliffWalking-v1: &table
  policy: TabularPolicy
  n_timesteps: 50000
  learning_rate: lin_0.5
  exploration_fraction: 0.5
  # The cliff has no time limit of its own, and evaluating an untrained policy would never end.
  env_wrapper:
    - gymnasium.wrappers.TimeLimit: {max_episode_steps: 200}
FrozenLake-v1: &larger_table
  <<: *table
  n_timesteps: 300000
Taxi-v4: *larger_table

# The input scale is an aid made for the lander.
LunarLander-v3: &lander
  <<: *default
  n_timesteps: 2000000
  gamma: 0.995
  policy_kwargs: {net_arch: [128, 64], input_scale: [2, 1.5, 4, 4, 6, 4, 2, 2]}

LunarLanderWindLight-v0: *lander
LunarLanderWindStrong-v0: *lander
LunarLanderWindStorm-v0: *lander
LunarLanderWindGusts-v0: *lander
LunarLanderEngineFailure-v0: *lander
LunarLanderPerturbed-v0: *lander

# The state filter is an aid made for the lander.
LunarLanderNoiseLow-v0: &filtered
  <<: *lander
  env_wrapper: sb3_lunar.StateFilter
LunarLanderNoiseHigh-v0: *filtered
LunarLanderHarsh-v0: *filtered
LunarLanderRandomized-v0: *filtered
