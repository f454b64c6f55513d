# Our recommendation. docs/algorithms/fast_dqn.md gives the reason for each choice.

default: &default
  policy: MlpPolicy
  n_timesteps: 140000
  n_envs: 16
  learning_rate: lin_5e-3
  buffer_size: 50000
  learning_starts: 500
  batch_size: 192
  train_freq: 1
  gradient_steps: 2
  gamma: 0.997
  target_update_interval: 16
  tau: 0.1
  exploration_fraction: 0.008
  exploration_final_eps: 0.02
  advantage_learning: 0.8
  hold_margin: 1.5
  warmup_updates: 6000
  policy_kwargs:
    input_scale: auto
    optimizer_kwargs: {weight_decay: 0.05, decoupled_weight_decay: true}

Acrobot-v1:
  <<: *default
  n_timesteps: 120000
  learning_rate: lin_3e-3
  gamma: 0.99
  n_steps: 4
  hold_margin: 3
  warmup_updates: 2000

# The mirror and a hand-set input scale are aids made for the lander.
LunarLander-v3: &lander
  <<: *default
  augment: &mirror sb3_lunar.envs.mirror.mirror
  n_timesteps: 135000
  n_envs: 24
  learning_rate: lin_1.4e-2
  buffer_size: 100000
  learning_starts: 300
  batch_size: 128
  gamma: 0.996
  target_update_interval: 24
  tau: 0.2
  exploration_fraction: 0.004
  exploration_final_eps: 0.01
  hold_margin: 1.8
  warmup_updates: 3500
  policy_kwargs:
    input_scale: [3, 1.5, 5, 5, 7, 5, 0.5, 0.5]
    average_over: 150
    optimizer_kwargs: {betas: [0.85, 0.999], weight_decay: 0.01, decoupled_weight_decay: true}

LunarLanderWindLight-v0: *lander
LunarLanderWindStrong-v0: *lander
LunarLanderPerturbed-v0: *lander

# The other conditions take more steps, larger batches and more exploration.
LunarLanderEngineFailure-v0: &hard
  <<: *default
  augment: *mirror
  n_timesteps: 200000
  learning_rate: lin_4e-3
  learning_starts: 1000
  batch_size: 256
  n_steps: 10
  tau: 0.15
  exploration_fraction: 0.015
  advantage_learning: 0.9
  hold_margin: 3
  warmup_updates: 10000
  policy_kwargs: {n_atoms: 24, input_scale: [2, 1.5, 2, 2, 3, 3, 1, 1]}

# Rough air makes returns noisy, so these take shorter returns, smaller steps and more of them.
LunarLanderWindStorm-v0: &rough
  <<: *hard
  n_timesteps: 500000
  learning_rate: lin_2e-3
  buffer_size: 200000
  gamma: 0.995
  n_steps: 5
LunarLanderWindGusts-v0: *rough

# The state filter is an aid made for the lander.
LunarLanderNoiseLow-v0: &filtered
  <<: *hard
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
