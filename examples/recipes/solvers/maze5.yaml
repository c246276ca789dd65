# 5×5 mazes on the grid backbone, for a CPU.
method: flm  # or mdlm, sedd, d3pm
data: maze5
output_dir: runs/maze5
model:
  backbone: grid
  hidden_size: 32
  num_hidden_layers: 6
  num_attention_heads: 2
  dropout: 0.0
  default_num_steps: 4
learning_rate: 5e-3
max_steps: 2000
per_device_train_batch_size: 32
per_device_eval_batch_size: 100
logging_steps: 250
save_total_limit: 1
