# The bundled Countdown model, for three to five numbers. First train countdown_start.yaml, which it goes on from.
base: countdown_start.yaml
model_name_or_path: runs/countdown_start
output_dir: runs/countdown
data: countdown3,4,5
model: {answer_length: 60}
data_seed: 1  # other puzzles than the first stage had
learning_rate: 3e-3
torch_compile: true
dataloader_num_workers: 4
max_steps: 8800
