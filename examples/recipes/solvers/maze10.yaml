# A small FLM that carries its state, on the paper's 10,000 Maze10 layouts: the first stage of the bundled `maze` model.
method: flm
data: maze10
output_dir: runs/maze10
model:
  backbone: geometric
  hidden_size: 24
  num_hidden_layers: 1
  num_loops: 48
  num_training_loops: 4
  held_time: 0.4
  carry_state: true
  default_num_steps: 256
augment: true
rollout_steps: 32
teacher_share: 0.0
muon: true
learning_rate: 5e-3
warmup_steps: 50
ema_decay: 0.99
max_steps: 5000
per_device_train_batch_size: 32
per_device_eval_batch_size: 50
max_eval_examples: 100
logging_steps: 500
save_total_limit: 1
