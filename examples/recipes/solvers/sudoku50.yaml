# Easy Sudokus, with 50 clues, on the grid backbone, for a CPU.
method: flm  # or mdlm, sedd, d3pm
data: sudoku50
output_dir: runs/sudoku50
model:
  backbone: grid
  hidden_size: 32
  num_hidden_layers: 3
  num_attention_heads: 2
  dropout: 0.0
  default_num_steps: 4
learning_rate: 8e-3
max_steps: 1000
per_device_train_batch_size: 16
per_device_eval_batch_size: 50
max_eval_examples: 200
logging_steps: 250
save_total_limit: 1
