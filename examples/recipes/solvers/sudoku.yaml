# The bundled `sudoku_diabolical` model: a small FLM that carries its state.
# Its data is the public-domain diabolical bank of Sudoku Exchange: see examples/split_diabolical_bank.py.
method: flm
task: sudoku
data: runs/diabolical/train.csv
max_train_examples: 37000
eval_data: sudoku26
output_dir: runs/sudoku
model_description: >-
  It was trained on the diabolical puzzles of the Sudoku Exchange bank (public domain), which are not Sudoku-Extreme.
  It cannot tell that a puzzle has no solution: it then uses all its evaluations and gives an answer that is not valid.
  Of a few solutions it gives one, but it may find none on a nearly empty board.
model:
  backbone: geometric
  hidden_size: 24
  num_hidden_layers: 4
  held_time: 0.4
  carry_state: true
  restart_after: 32
  default_num_steps: 1024
rollout_steps: 32
teacher_share: 0.3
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
