# What a recipe gets unless it says otherwise, if its `task` has `groups`: a held FLM on the backbone made from them.
method: flm
model:
  backbone: geometric
  hidden_size: 32
  num_hidden_layers: 2
  num_loops: 4
  held_time: 0.6
  carry_state: true
  patience: 2
  min_confidence: 0.95
  restart_after: 32
  default_num_steps: 128
rollout_steps: 16
teacher_share: 0.0
teacher_pull: 0.4
muon: true
learning_rate: 1e-2
warmup_steps: 50
ema_decay: 0.99
max_steps: 1500
per_device_train_batch_size: 16
per_device_eval_batch_size: 100
max_eval_examples: 60
logging_steps: 100
save_total_limit: 1
