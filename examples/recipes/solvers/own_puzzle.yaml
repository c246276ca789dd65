# A base for any puzzle with a checker: held time, a carried state and rollouts, on a Transformer that knows nothing of
# the task. A recipe on it adds `task`, `data` and `output_dir`, as three_sat.yaml does.
method: flm
model:
  hidden_size: 128
  num_hidden_layers: 4
  num_attention_heads: 4
  rotary: true
  dropout: 0.0
  held_time: 0.4
  carry_state: true
  restart_after: 16
  default_num_steps: 64
rollout_steps: 16
teacher_share: 0.0
teacher_pull: 0.5
muon: true
learning_rate: 3e-3
ema_decay: 0.995
max_steps: 20000
per_device_train_batch_size: 64
per_device_eval_batch_size: 300
max_eval_examples: 300
eval_strategy: steps
eval_steps: 2000
logging_steps: 500
save_total_limit: 1
