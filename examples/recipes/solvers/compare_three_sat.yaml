# three_sat.yaml beside the paper's methods, in the same way as Countdown.
base: compare_countdown.yaml
output_dir: runs/compare_three_sat
task: examples/three_sat.py:ThreeSat
data: 3sat5,7,9
model: {patch_size: 4}
max_steps: 1500
per_device_train_batch_size: 48
runs:
  held: {recipe: three_sat.yaml}
  CoT: {per_device_train_batch_size: 44}  # it has 60 positions a formula, and the others 54
evaluation:
  data: [runs/3sat5_test.jsonl, runs/3sat7_test.jsonl, runs/3sat9_test.jsonl]
  num_steps: [1, 8]
