# Score against the level of wind, noise and engine failure. docs/results.md has the findings.
title: Score against level
algos: [fast_dqn]
envs:
  - LunarLander-v3
  - LunarLanderWindStorm-v0
  - LunarLanderNoiseHigh-v0
  - LunarLanderEngineFailure-v0
  - LunarLanderRandomized-v0
seeds: [210000, 220000, 230000, 240000, 250000]
n_timesteps: 200_000

# fast_dqn's general settings, without aids.
tuned: false
hyperparams:
  n_envs: 16
  learning_rate: lin_5e-3
  buffer_size: 50_000
  learning_starts: 500
  batch_size: 192
  train_freq: 1
  gradient_steps: 2
  gamma: 0.997
  n_steps: 8
  target_update_interval: 16
  tau: 0.1
  exploration_fraction: 0.008
  exploration_final_eps: 0.02
  advantage_learning: 0.8
  hold_margin: 1.5
  warmup_updates: 6000
  policy_kwargs:
    n_atoms: 16
    input_scale: auto
    optimizer_kwargs: {weight_decay: 0.05, decoupled_weight_decay: true}

eval_envs: [LunarLander-v3]
eval_episodes: 25
sweep:
  wind: [0, 20, 39, 60, 90]
  sensor_noise: [0, 0.1, 0.25, 0.5, 1]
  engine_failure: [0, 0.1, 0.2, 0.3, 0.4]
