# The bundled `maze_hard` model: that of maze_hard_crops.yaml, trained further on whole mazes.
method: flm
model_name_or_path: runs/maze_hard_crops
data: runs/maze_hard_data/train.csv
eval_data: runs/maze_hard_data/validation.csv
output_dir: runs/maze_hard
model_description: >-
  It was trained on 900 mazes of sapientinc/maze-30x30-hard-1k and on squares cut from them, and was taught the working
  of a breadth-first search besides the answers. It is for paths of fewer than 256 moves.
model:
  num_loops: 128  # so an answer is finished once it stays the same, if the path has fewer than 256 moves
augment: true
rollout_steps: 300
teacher_share: 0.0
working_weight: 100
muon: true
learning_rate: 1.5e-3
warmup_steps: 50
ema_decay: 0.99
max_steps: 22000
per_device_train_batch_size: 4
per_device_eval_batch_size: 10
max_eval_examples: 100
logging_steps: 1000
save_steps: 4000
save_total_limit: 1
