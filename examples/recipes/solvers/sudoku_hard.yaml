# The bundled `sudoku` model: a small FLM that learns to guess and follow through. See examples/mix_sudoku_lists.py.
# It is sized for a GPU, where it trains in bfloat16 in about eight minutes.
method: flm
task: sudoku
data: runs/sudokus/train.csv
max_train_examples: 30000
eval_data: runs/sudokus/validation_hardest.csv
output_dir: runs/sudoku_hard
model_description: >-
  It was trained on 30,000 puzzles: 84% from the players' forum's hardest list and 5% with 17 clues, as the tdoku project
  ships them (BSD-2-Clause), and 11% diabolical ones of the Sudoku Exchange bank (public domain).
  It cannot tell that a puzzle has no solution: it then uses all its evaluations and gives an answer that is not valid.
model:
  backbone: geometric
  hidden_size: 32
  num_hidden_layers: 4
  num_loops: 4
  held_time: 0.4
  carry_state: true
  restart_after: 12
  default_num_steps: 4096
torch_compile: true
torch_compile_mode: reduce-overhead
rollout_steps: 16
teacher_share: 0.0
teacher_pull: 0.3
muon: true
learning_rate: 5e-3
warmup_steps: 100
ema_decay: 0.998
max_steps: 4800
per_device_train_batch_size: 160
per_device_eval_batch_size: 128
max_eval_examples: 128
logging_steps: 250
logging_nan_inf_filter: false
save_steps: 400
save_total_limit: 1
