algos: a2c
envs: CartPole-v1
seeds: 1
n_timesteps: 200
hyperparams: {policy_kwargs: {net_arch: [4]}, n_envs: 1}
eval_episodes: 2
