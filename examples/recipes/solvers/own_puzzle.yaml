# A base for any puzzle with a checker: held time, a carried state and rollouts, on a Transformer that knows nothing of
# the task. A recipe on it adds `task`, `data` and `output_dir`, as three_sat.yaml does. It was chosen on Countdown.
method: flm
model:
  hidden_size: 96
  num_hidden_layers: 4
  num_attention_heads: 6
  dropout: 0.0
  attn_implementation: eager  # on a CPU, SDPA is slow to differentiate in bfloat16
  held_time: 0.7
  carry_state: true
  restart_after: 4
  default_num_steps: 32
rollout_steps: 2  # with endless data, a new puzzle teaches more than a further step
teacher_share: 0.0
muon: true
learning_rate: 6e-3
ema_decay: 0.995
max_steps: 4000
per_device_train_batch_size: 128
per_device_eval_batch_size: 200
max_eval_examples: 200
eval_strategy: steps
eval_steps: 2000
logging_steps: 500
save_total_limit: 1
