# Reinforcement learning on the built-in arithmetic task, from a bundled model whose supervised training was cut short.
method: atf_grpo
output_dir: runs/atf_arithmetic_grpo
model_name_or_path: arithmetic_undertrained
dataset_name: arithmetic
max_rows: 20000

num_generations: 8
per_device_train_batch_size: 128
max_completion_length: 4
generation_kwargs:
  thought_guidance: 1  # guidance helps at test time, but rollouts without it teach more

max_steps: 500
learning_rate: 1e-4
adam_beta2: 0.98
warmup_steps: 10
logging_steps: 50
save_steps: 250
save_total_limit: 1
