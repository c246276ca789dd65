# The bundled `sudoku` model: a small FLM that learns to guess and follow through. See examples/mix_sudoku_lists.py.
method: flm
task: sudoku
data: runs/sudokus/train.csv
eval_data: runs/sudokus/validation_diabolical.csv
output_dir: runs/sudoku_hard
model_description: >-
  It was trained on 47,000 puzzles of the players' forum's hardest list and 3,000 with 17 clues, as the tdoku project
  ships them (BSD-2-Clause), and on 6,000 diabolical puzzles of the Sudoku Exchange bank (public domain).
  It cannot tell that a puzzle has no solution: it then uses all its evaluations and gives an answer that is not valid.
model:
  backbone: geometric
  hidden_size: 32
  num_hidden_layers: 6
  held_time: 0.4
  carry_state: true
  restart_after: 24
  default_num_steps: 16384
torch_compile: true
rollout_steps: 32
teacher_share: 0.0
teacher_pull: 0.3
muon: true
learning_rate: 7e-3
warmup_steps: 100
ema_decay: 0.998
max_steps: 12000
per_device_train_batch_size: 16
per_device_eval_batch_size: 20
max_eval_examples: 20
logging_steps: 500
save_steps: 2000
