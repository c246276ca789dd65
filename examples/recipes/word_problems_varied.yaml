# The second round of word_problems_start.yaml: short problems, many with numbers that are not needed.
base: word_problems_start.yaml
output_dir: runs/word_problems_varied
model_name_or_path: runs/word_problems_plain
dataset_name:
  - runs/word_problems_data/varied.jsonl
  - {path: runs/word_problems_data/no_problems.jsonl, answer_style: result, max_rows: 25}
lora: {r: 4}
num_train_epochs: 1.06
