# The EE460J course study's agents and conditions. docs/results.md has the findings, and how the settings were chosen.
title: The course study
envs: &conditions
  - LunarLander-v3
  - LunarLanderWindLight-v0
  - LunarLanderWindStrong-v0
  - LunarLanderWindStorm-v0
  - LunarLanderNoiseLow-v0
  - LunarLanderNoiseHigh-v0
  - LunarLanderEngineFailure-v0
seeds: [210000, 220000, 230000, 240000, 250000]
n_timesteps: 200_000
eval_envs: *conditions
eval_episodes: 25
# Every layer, as in the course study. The default check would keep layers in float until the score held.
int8: {all_int8: true, n_eval_episodes: 2}

tuned: false
variants:
  vanilla:
    algo: vanilla_dqn
    hyperparams: &shared
      n_envs: 16
      learning_rate: lin_2e-3
      buffer_size: 50_000
      learning_starts: 500
      batch_size: 256
      train_freq: 1
      gradient_steps: 1
      gamma: 0.99
      target_update_interval: 80  # Five updates
      tau: 1
      exploration_fraction: 0.02
      exploration_final_eps: 0.02
      priority_alpha: 0.5
      policy_kwargs:
        net_arch: [128, 64]
        layer_norm: true
        input_scale: auto
        n_atoms: 25
        noise_scale: 0.2
        optimizer_kwargs: {weight_decay: 0.05, decoupled_weight_decay: true}
  double: {algo: double_dqn, hyperparams: *shared}
  dueling: {algo: dueling_dqn, hyperparams: *shared}
  prioritized: {algo: per_dqn, hyperparams: *shared}
  rainbow: {algo: rainbow, hyperparams: {<<: *shared, n_steps: 3}}
  # A copy before every update is the online network itself.
  no target: {algo: vanilla_dqn, hyperparams: {<<: *shared, target_update_interval: 16}}
  rare target:
    algo: vanilla_dqn
    envs: [LunarLander-v3]
    hyperparams: {<<: *shared, target_update_interval: 800}
  reinforce:
    algo: reinforce
    n_timesteps: 400_000
    hyperparams:
      learning_rate: lin_3e-3
      n_episodes: 1
      normalize_advantage: true
      max_grad_norm: 0.5
      gamma: 0.994
      ent_coef: 0.004
      value_steps: 12
      value_learning_rate: 0.004
      value_episodes: 30
      policy_kwargs: {net_arch: [64]}
