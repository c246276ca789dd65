# What word_problems.yaml and its twins start from: SmolLM2-360M learns to write the short solution, with no thoughts.
# First write the data with examples/prepare_word_problems.py.
base: atf
output_dir: runs/word_problems_start
dataset_name:
  - runs/word_problems_data/start.jsonl
  - {path: runs/word_problems_data/no_problems.jsonl, answer_style: result}
eval_dataset_name: runs/word_problems_data/validation.jsonl
max_thoughts: 0
max_new_tokens: 128
lora: {r: 8, lora_alpha: 32}
learning_rate: 5e-4
lr_scheduler_type: constant_with_warmup
warmup_steps: 10
max_steps: 400
