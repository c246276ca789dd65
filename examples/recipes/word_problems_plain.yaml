# The first round of word_problems_start.yaml: the public problems, nearly as they are.
base: word_problems_start.yaml
output_dir: runs/word_problems_plain
model_name_or_path: HuggingFaceTB/SmolLM2-360M
dataset_name:
  - runs/word_problems_data/plain.jsonl
  - {path: runs/word_problems_data/no_problems.jsonl, answer_style: result}
learning_rate: 5e-4
lr_scheduler_type: constant_with_warmup
warmup_steps: 10
max_steps: 400
