# Countdown with three to five numbers. First train countdown3.yaml, which it goes on from.
base: countdown3.yaml
model_name_or_path: runs/countdown3
data: countdown3,4,5
model: {answer_length: 54}
hinted_shares: [0.0, 0.6]  # a model that always has hints trusts its own mistakes
max_steps: 7500
eval_steps: 2500
output_dir: runs/countdown
