# What word_problems.yaml and its twins start from: SmolLM2-360M learns to write the short solution, with no thoughts.
# First write the data with examples/prepare_word_problems.py. Then start it with `torchrun --nproc_per_node 2`.
base: atf
output_dir: runs/word_problems_start
model_name_or_path: HuggingFaceTB/SmolLM2-360M
dataset_name:
  - runs/word_problems_data/start.jsonl
  - {path: runs/word_problems_data/no_problems.jsonl, answer_style: result}
eval_dataset_name: {path: runs/word_problems_data/validation.jsonl, max_rows: 64}
max_thoughts: 0
max_new_tokens: 128
lora: {r: 12, lora_alpha: 32}
attn_implementation: eager  # on a CPU in bfloat16, it is faster than SDPA for rows this short
per_device_train_batch_size: 8  # on each of two processes
learning_rate: 5e-4
eval_strategy: steps
eval_steps: 0.25
