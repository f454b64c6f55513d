# Rainbow's six parts, taken away and added one at a time. docs/results.md has the findings.
title: Rainbow's parts
envs: [LunarLander-v3, LunarLanderHarsh-v0]
seeds: [210000, 220000, 230000, 240000, 250000]
n_timesteps: 120_000
eval_episodes: 25

# As in course.yml
tuned: false
hyperparams:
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

variants:
  rainbow: {algo: rainbow, hyperparams: {n_steps: 3}}
  without double: {algo: rainbow, hyperparams: {n_steps: 3, double_q: false}}
  without dueling: {algo: rainbow, hyperparams: {n_steps: 3, policy_kwargs: {dueling: false}}}
  without prioritized: {algo: rainbow, hyperparams: {n_steps: 3, prioritized: false}}
  without n-step: {algo: rainbow, hyperparams: {n_steps: 1}}
  without categorical: {algo: rainbow, hyperparams: {n_steps: 3, policy_kwargs: {head: scalar}}}
  without noisy: {algo: rainbow, hyperparams: {n_steps: 3, policy_kwargs: {noisy: false}}}
  atoms from 0 to 200:
    algo: rainbow
    envs: [LunarLander-v3]
    hyperparams: {n_steps: 3, policy_kwargs: {v_min: 0, v_max: 200}}

  vanilla: {algo: vanilla_dqn}
  with double: {algo: double_dqn}
  with dueling: {algo: dueling_dqn}
  with prioritized: {algo: vanilla_dqn, hyperparams: {prioritized: true}}
  with n-step: {algo: vanilla_dqn, hyperparams: {n_steps: 3}}
  with categorical: {algo: vanilla_dqn, hyperparams: {policy_kwargs: {head: categorical}}}
  with noisy: {algo: vanilla_dqn, hyperparams: {policy_kwargs: {noisy: true}}}
