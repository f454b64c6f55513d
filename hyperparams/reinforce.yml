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
  n_timesteps: 500000
  policy_kwargs: {input_scale: [2, 1.5, 2, 2, 3, 3, 1, 1]}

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
