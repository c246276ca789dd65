# The bundled Countdown model, for three to five numbers. First train countdown4.yaml, which it goes on from.
base: countdown4.yaml
model_name_or_path: runs/countdown4
data: countdown3,4,5
model: {answer_length: 60}
lr_scheduler_type: linear
max_steps: 12000
output_dir: runs/countdown
