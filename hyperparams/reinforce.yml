# The plain policy gradient, with a learned baseline.

default: &default
  policy: MlpPolicy
  n_timesteps: 300000
  learning_rate: lin_3e-3
  n_episodes: 2
  normalize_advantage: true
  max_grad_norm: 0.5

# The input scale is an aid made for the lander.
LunarLander-v3: &lander
  <<: *default
  n_timesteps: 1000000
  n_episodes: 1
  gamma: 0.994
  # Doing nothing is the worst action at first, and the only way to finish a landing. The bonus keeps it alive.
  ent_coef: 0.004
  value_steps: 12
  value_learning_rate: 0.004
  value_episodes: 30
  policy_kwargs: {net_arch: [64], input_scale: [3, 1.5, 6, 6, 9, 6, 1, 1]}

LunarLanderWindStrong-v0: *lander
LunarLanderWindStorm-v0: *lander
LunarLanderWindGusts-v0: *lander
LunarLanderPerturbed-v0: *lander

# With a failing engine, a longer horizon learns to hover and never risks a landing.
LunarLanderEngineFailure-v0: &exploring
  <<: *lander
  n_timesteps: 700000
  learning_rate: lin_2.5e-3
  gamma: 0.993
  ent_coef: 0.01
  value_steps: 8
  policy_kwargs: {net_arch: [64], input_scale: [2, 1.5, 4, 4, 6, 4, 2, 2]}

# Gentle wind lets a policy settle into hovering, so it explores more, and for longer.
LunarLanderWindLight-v0:
  <<: *exploring
  n_timesteps: 1500000

# The state filter is an aid made for the lander.
LunarLanderNoiseLow-v0: &filtered
  <<: *lander
  env_wrapper: sb3_lunar.StateFilter
LunarLanderNoiseHigh-v0: *filtered
LunarLanderHarsh-v0: *filtered
LunarLanderRandomized-v0: *filtered
