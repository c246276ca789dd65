# The paper's processes on its 10,000 Maze10 layouts, with a network that takes any size. It sees 32 cells far.
method: flm  # or mdlm, sedd, d3pm
data: maze10
output_dir: runs/paper_maze10
model:
  backbone: geometric
  hidden_size: 64
  num_hidden_layers: 4
  num_loops: 8
muon: true
learning_rate: 3e-3
lr_scheduler_type: constant_with_warmup
ema_decay: 0.998
max_steps: 1000
per_device_train_batch_size: 128
per_device_eval_batch_size: 200
max_eval_examples: 200
logging_steps: 250
save_steps: 500
save_total_limit: 1
