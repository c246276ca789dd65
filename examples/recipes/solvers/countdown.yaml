# The bundled `countdown`, for three to five numbers. First train countdown3.yaml, which it goes on from.
base: countdown3.yaml
model_name_or_path: runs/countdown3
data: countdown3,4,5
model: {answer_length: 54}
max_steps: 9000
output_dir: runs/countdown
