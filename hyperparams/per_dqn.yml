# Prioritized replay on the dueling head.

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

# The mirror and a hand-set input scale are aids made for the lander.
LunarLander-v3: &lander
  <<: *default
  n_timesteps: 350000
  buffer_size: 200000
  learning_starts: 500
  gradient_steps: 3
  tau: 0.08
  exploration_fraction: 0.009
  exploration_final_eps: 0.02
  priority_alpha: 0.3
  augment: sb3_lunar.envs.mirror.mirror
  policy_kwargs: {net_arch: [128, 64], layer_norm: true, input_scale: [3, 1.5, 5, 5, 7, 5, 1, 1]}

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
