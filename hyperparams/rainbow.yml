# All six parts: double, dueling, prioritized, n-step, categorical and noisy.

default: &default
  policy: MlpPolicy
  n_timesteps: 200000
  n_envs: 8
  learning_rate: lin_2.5e-3
  buffer_size: 50000
  learning_starts: 1000
  batch_size: 128
  train_freq: 1
  gradient_steps: 1
  target_update_interval: 320
  exploration_fraction: 0.015
  exploration_final_eps: 0.01
  # Longer returns and a growing horizon give a better final lander than 3 steps at 0.99, which reaches 200 sooner.
  n_steps: 5
  gamma: 0.994
  warmup_updates: 12000
  policy_kwargs:
    net_arch: [128, 64]
    layer_norm: true
    input_scale: auto
    n_atoms: 25
    noise_scale: 0.2
    optimizer_kwargs: {weight_decay: 0.05, decoupled_weight_decay: true}

LunarLander-v3: *default
LunarLanderWindLight-v0: *default
LunarLanderWindStrong-v0: *default
LunarLanderPerturbed-v0: *default

LunarLanderEngineFailure-v0: &hard
  <<: *default
  n_timesteps: 300000
  exploration_fraction: 0.01
LunarLanderWindStorm-v0: *hard
LunarLanderWindGusts-v0: *hard

# The state filter is an aid made for the lander.
LunarLanderNoiseLow-v0: &filtered
  <<: *hard
  env_wrapper: sb3_lunar.StateFilter
LunarLanderNoiseHigh-v0: *filtered
LunarLanderHarsh-v0: *filtered
LunarLanderRandomized-v0: *filtered
