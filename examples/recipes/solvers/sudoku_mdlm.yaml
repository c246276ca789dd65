# The discrete counterpart of sudoku.yaml: the same network, data, optimiser and updates, trained as an MDLM.
method: mdlm
task: sudoku
data: runs/diabolical/train.csv
max_train_examples: 37000
eval_data: sudoku26
output_dir: runs/sudoku_mdlm
model:
  backbone: geometric
  hidden_size: 24
  num_hidden_layers: 4
muon: true
learning_rate: 1e-2
warmup_steps: 50
ema_decay: 0.99
max_steps: 9000
per_device_train_batch_size: 16
per_device_eval_batch_size: 50
max_eval_examples: 20
logging_steps: 500
save_steps: 1000
save_total_limit: 1
