# The bundled `maze_hard` model: that of maze_hard_crops.yaml, trained further on whole mazes.
method: flm
model_name_or_path: runs/maze_hard_crops
data: runs/maze_hard_data/train.csv
eval_data: runs/maze_hard_data/validation.csv
output_dir: runs/maze_hard
model_description: >-
  It was trained on 900 mazes of sapientinc/maze-30x30-hard-1k and on squares cut from them, and was taught the working
  of a breadth-first search besides the answers.
augment: true
rollout_steps: 480
teacher_share: 0.0
working_weight: 100
muon: true
learning_rate: 3e-4  # higher rates make it forget rare cases, which only the many crops show
warmup_steps: 50
ema_decay: 0.99
max_steps: 3000
per_device_train_batch_size: 4
per_device_eval_batch_size: 10
max_eval_examples: 100
logging_steps: 500
save_steps: 1000
save_total_limit: 1
