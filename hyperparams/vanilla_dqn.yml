# Every switch off.

default: &default
  policy: MlpPolicy
  n_timesteps: 200000
  n_envs: 16
  learning_rate: lin_1.5e-3
  buffer_size: 50000
  learning_starts: 1000
  batch_size: 128
  train_freq: 1
  gradient_steps: 4
  target_update_interval: 16
  tau: 0.04
  exploration_fraction: 0.06
  exploration_final_eps: 0.05
  policy_kwargs: {net_arch: [128, 128]}

# The input scale is an aid made for the lander.
LunarLander-v3: &lander
  <<: *default
  n_timesteps: 450000
  learning_rate: lin_1e-3
  buffer_size: 200000
  exploration_fraction: 0.03
  policy_kwargs: {net_arch: [128, 128], input_scale: [2, 1.5, 4, 4, 6, 4, 2, 2]}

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
