# Reinforcement learning on the built-in arithmetic task, from a bundled model whose supervised training was cut short.
method: atf_grpo
output_dir: runs/atf_arithmetic_grpo
model_name_or_path: arithmetic_undertrained
dataset_name: arithmetic
max_rows: 20000

num_generations: 8
per_device_train_batch_size: 128
latent_loss_weight: 10
max_completion_length: 4

max_steps: 1000
learning_rate: 3e-4
adam_beta2: 0.98
warmup_steps: 10
logging_steps: 50
save_steps: 250
save_total_limit: 1
