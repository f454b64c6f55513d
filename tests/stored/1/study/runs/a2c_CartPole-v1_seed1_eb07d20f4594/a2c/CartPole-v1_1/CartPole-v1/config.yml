!!python/object/apply:collections.OrderedDict
- - - ent_coef
    - 0.0
  - - n_envs
    - 1
  - - n_timesteps
    - 200
  - - policy
    - MlpPolicy
  - - policy_kwargs
    - net_arch:
      - 4
      optimizer_class: !!python/name:torch.optim.rmsprop.RMSprop ''
      optimizer_kwargs:
        alpha: 0.99
        eps: 1.0e-05
        weight_decay: 0
