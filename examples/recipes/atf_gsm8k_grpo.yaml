# A few steps of reinforcement learning on GSM8K's training questions, from the model of atf_gsm8k_short.yaml.
# That model is rarely right, so most groups have no signal: this shows the trainer at work on a real backbone.
method: atf_grpo
output_dir: runs/atf_gsm8k_grpo
model_name_or_path: runs/atf_gsm8k_short
dataset_name: {path: openai/gsm8k, name: main}
max_rows: 200

num_generations: 16  # 8 trajectories with 2 answers each
answers_per_trajectory: 2
per_device_train_batch_size: 8
gradient_accumulation_steps: 8
max_completion_length: 8
generation_kwargs: {max_thoughts: 6}

max_steps: 8
learning_rate: 1e-5
logging_steps: 1
save_steps: 4
save_total_limit: 1
