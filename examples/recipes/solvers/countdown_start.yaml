# The first stage of the bundled Countdown model, for a GPU. No target of the public test sets is generated.
method: flm
data: countdown3,4
endless: true
max_train_examples: 600
output_dir: runs/countdown_start
model:
  hidden_size: 160
  num_hidden_layers: 7
  num_attention_heads: 5
  patch_size: 5  # a number and the sign after it
  max_position_embeddings: 90  # room for countdown.yaml, which goes on from here
  dropout: 0.0
  attn_implementation: eager  # SDPA's tiles are wasted on 18 positions
  held_time: 0.7
  carry_state: true
  restart_after: 4
  default_num_steps: 32
rollout_steps: 2
teacher_share: 0.0
muon: true
learning_rate: 4e-3
lr_scheduler_type: constant_with_warmup
weight_decay: 0.03
ema_decay: 0.998
max_steps: 4800
per_device_train_batch_size: 1536
dataloader_num_workers: 3
per_device_eval_batch_size: 600
max_eval_examples: 600
eval_strategy: steps
eval_steps: 1000
logging_steps: 250
logging_nan_inf_filter: false  # it would wait for the GPU at every step
save_steps: 200
save_total_limit: 1
