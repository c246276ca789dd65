# The supervised part of the ATF paper's Llama-3.1-8B run (Table 2, whose figures also include RL).
# By a dry run it fits 8 GPUs of 80 GB with fsdp2.yaml. It has never been run at this size.
# A line marked "ours" holds a value that the paper does not give.
method: atf
head_type: clean_flow  # ours; `flow` is the paper's Eq. 4
output_dir: runs/atf_llama3.1_8b
model_name_or_path: meta-llama/Llama-3.1-8B
dataset_name: hkust-nlp/dart-math-hard  # the paper says only "DART-MATH-derived"
answer_style: solution  # ours
max_rationale_length: 1024  # ours
latent_dim: 128  # ours

crvae:
  chunk_size: 22  # with 4 registers, Table 10's 5.5 : 1
  initial_registers_per_chunk: 11
  registers_per_chunk: 4
  kl_floor: 1  # ours, as in routes.yaml
  token_dropout: 0.3  # ours, likewise
  num_train_epochs: 1
  learning_rate: 3e-5
  per_device_train_batch_size: 2  # ours
  gradient_accumulation_steps: 8  # ours
  warmup_steps: 0.01  # ours
  activation_checkpointing: true
  save_total_limit: 2

flow_time_exponent: 2  # ours, as in routes.yaml
thought_loss_weight: 10  # ours, likewise
thought_noise: 0.3  # ours, likewise
start_at_tokens: true  # ours, likewise
head_learning_rate: 4e-4  # ours: the head is new, and the backbone is not
max_thoughts: 192  # ours: room for the longest rationale
num_flow_steps: 24
max_new_tokens: 1280  # ours

num_train_epochs: 1
learning_rate: 2e-5  # ours
per_device_train_batch_size: 2  # ours
gradient_accumulation_steps: 8  # ours
warmup_steps: 0.01  # ours
activation_checkpointing: true
save_total_limit: 2
