# The bundled `maze` model: the model of maze10.yaml, trained further on Maze20 so that it holds on to long paths.
method: flm
model_name_or_path: runs/maze10
data: maze20
output_dir: runs/maze
model_description: >-
  It was trained on mazes of 10×10 and then 20×20 cells, with walls one character thick, no loops, and the start and
  the goal on cells. It may fail on much larger mazes, and on those with loops or open rooms.
model:
  num_training_loops: 8
  min_confidence: 0.6  # a cell cannot see that the whole maze is done, so it never grows quite sure of the path
augment: true
rollout_steps: 48
teacher_share: 0.0
muon: true
learning_rate: 3e-3
warmup_steps: 50
ema_decay: 0.99
max_steps: 2500
per_device_train_batch_size: 12
per_device_eval_batch_size: 50
max_eval_examples: 100
logging_steps: 500
save_total_limit: 1
