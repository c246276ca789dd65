# The first stage of maze_hard.yaml, on the small boards of examples/crop_mazes.py.
# Besides the answers, it is taught the working of a breadth-first search, loop by loop.
method: flm
task: maze_hard
data: runs/maze_hard_data/crops.csv
output_dir: runs/maze_hard_crops
model:
  backbone: geometric
  hidden_size: 32
  num_hidden_layers: 1
  num_loops: 160  # so many that an unchanged answer is a finished one
  num_training_loops: 1
  held_time: 0.4
  carry_state: true
  flow_input: false  # nothing has to be guessed
  min_confidence: 0.0
  default_num_steps: 4
augment: true
rollout_steps: 48
teacher_share: 0.0
working_weight: 30
muon: true
learning_rate: 1e-2
ema_decay: 0.99
max_steps: 14000
per_device_train_batch_size: 32
per_device_eval_batch_size: 50
max_eval_examples: 100
logging_steps: 500
save_steps: 2000
save_total_limit: 1
