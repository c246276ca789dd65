# The ATF paper's Llama-3.2-1B run on GSM8K-Aug (Table 3).
# By a dry run it fits 1 GPU of 80 GB. It has never been run at this size.
# For the table's MATH column, pass MATH's training set as --dataset_name, with --max_thoughts 64.
# A line marked "ours" holds a value that the paper does not give.
method: atf
head_type: clean_flow  # ours; `flow` is the paper's Eq. 4
output_dir: runs/atf_llama3.2_1b
model_name_or_path: meta-llama/Llama-3.2-1B-Instruct
dataset_name: whynlp/gsm8k-aug
latent_dim: 64  # ours

crvae:
  chunk_size: 4  # ours: near the table's 6.4 thoughts for a trace of about 25 tokens
  initial_registers_per_chunk: 2
  registers_per_chunk: 1
  kl_floor: 1  # ours, as in routes.yaml
  token_dropout: 0.3  # ours, likewise
  num_train_epochs: 1
  learning_rate: 3e-5
  per_device_train_batch_size: 16  # ours
  gradient_accumulation_steps: 4  # ours
  warmup_steps: 0.01  # ours
  save_total_limit: 2

flow_time_exponent: 2  # ours, as in routes.yaml
thought_loss_weight: 10  # ours, likewise
thought_noise: 0.3  # ours, likewise
start_at_tokens: true  # ours, likewise
head_learning_rate: 4e-4  # ours: the head is new, and the backbone is not
max_thoughts: 32
num_flow_steps: 24
max_new_tokens: 32  # ours

num_train_epochs: 1
learning_rate: 1e-4  # ours
per_device_train_batch_size: 64  # ours
warmup_steps: 0.01  # ours
save_total_limit: 2
