# A tour of the report, in a few minutes. Two seeds and short runs are too little for conclusions.
title: Quick study
algos: [fast_dqn]
variants:
  fast_dqn, no mirror:
    algo: fast_dqn
    hyperparams: {augment: null}
envs: [LunarLander-v3, LunarLanderNoiseHigh-v0]
seeds: [1, 2]
n_timesteps: 100_000
eval_episodes: 20
sweep:
  sensor_noise: [0.1, 0.25, 1]
int8: true
