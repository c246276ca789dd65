# What word_problems.yaml and its twins start from: SmolLM2-360M learns to write the short solution, with no thoughts.
# This is the last of three rounds, on problems of more steps. First write the data with
# examples/prepare_word_problems.py, and train word_problems_plain.yaml and word_problems_varied.yaml.
base: atf
output_dir: runs/word_problems_start
model_name_or_path: runs/word_problems_varied
dataset_name:
  - runs/word_problems_data/longer.jsonl
  - {path: runs/word_problems_data/no_problems.jsonl, answer_style: result, max_rows: 25}
eval_dataset_name: {path: runs/word_problems_data/validation.jsonl, max_rows: 16}
max_thoughts: 0
max_new_tokens: 128
lora: {r: 8, lora_alpha: 32}
