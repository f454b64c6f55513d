# Our recommendation. docs/algorithms/fast_dqn.md gives the reason for each choice.

default: &default
  policy: MlpPolicy
  n_timesteps: 200000
  n_envs: 16
  learning_rate: lin_4e-3
  buffer_size: 50000
  learning_starts: 1000
  batch_size: 256
  train_freq: 1
  gradient_steps: 2
  gamma: 0.997
  target_update_interval: 16
  tau: 0.15
  exploration_fraction: 0.015
  exploration_final_eps: 0.02
  advantage_learning: 0.9
  hold_margin: 3
  warmup_updates: 10000

# The mirror and the input scale are aids made for the lander.
LunarLander-v3: &lander
  <<: *default
  augment: sb3_lunar.envs.mirror.mirror
  policy_kwargs: {input_scale: [2, 1.5, 2, 2, 3, 3, 1, 1]}

LunarLanderWindLight-v0: *lander
LunarLanderWindStrong-v0: *lander
LunarLanderEngineFailure-v0: *lander
LunarLanderPerturbed-v0: *lander

# Rough air makes returns noisy, so these take shorter returns, smaller steps and more of them.
LunarLanderWindStorm-v0: &rough
  <<: *lander
  n_timesteps: 500000
  learning_rate: lin_2e-3
  buffer_size: 200000
  gamma: 0.995
  n_steps: 5
LunarLanderWindGusts-v0: *rough

# The state filter is an aid made for the lander.
LunarLanderNoiseLow-v0: &filtered
  <<: *lander
  env_wrapper: sb3_lunar.StateFilter
LunarLanderNoiseHigh-v0: *filtered
LunarLanderHarsh-v0:
  <<: *filtered
  n_timesteps: 400000
  buffer_size: 200000
LunarLanderRandomized-v0:
  <<: [*rough, *filtered]
  n_timesteps: 1000000
  buffer_size: 300000
  exploration_fraction: 0.005
