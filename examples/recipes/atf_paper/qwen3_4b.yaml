# The ATF paper's Qwen3-4B run (section 4, Table 1).
# By a dry run it fits 8 GPUs of 80 GB with fsdp2.yaml. It has never been run at this size.
# A line marked "ours" holds a value that the paper does not give.
method: atf
head_type: clean_flow  # ours; `flow` is the paper's Eq. 4
output_dir: runs/atf_qwen3_4b
model_name_or_path: Qwen/Qwen3-4B-Base
dataset_name:
  - {path: nvidia/OpenMathReasoning, split: cot}
  - {path: open-r1/OpenR1-Math-220k, name: default}
  - {path: agentica-org/DeepScaleR-Preview-Dataset}
answer_style: solution
max_rationale_length: 4096
latent_dim: 128  # ours

crvae:
  backbone_config: {num_hidden_layers: 18}  # ours: half the layers, as in routes_codec_depth.yaml
  chunk_size: 512
  initial_registers_per_chunk: 256
  registers_per_chunk: 4
  kl_floor: 1  # ours, as in routes.yaml
  token_dropout: 0.3  # ours, likewise
  num_train_epochs: 1
  learning_rate: 3e-5
  per_device_train_batch_size: 1  # ours
  gradient_accumulation_steps: 16  # ours
  warmup_steps: 0.01  # ours
  activation_checkpointing: true
  save_total_limit: 2

flow_time_exponent: 2  # ours, as in routes.yaml
thought_loss_weight: 10  # ours, likewise
thought_noise: 0.3  # ours, likewise
start_at_tokens: true  # ours, likewise
head_learning_rate: 4e-4  # ours: the head is new, and the backbone is not
max_thoughts: 32
num_flow_steps: 24
stop_check_interval: 4
stop_margin: 8  # inferred: Table 1's MSE row matches Figure 3's at this margin
min_thoughts: 4  # inferred: no row of Table 1 thinks for fewer
max_new_tokens: 2048  # ours

num_train_epochs: 1
learning_rate: 3e-5  # ours
per_device_train_batch_size: 2  # ours
gradient_accumulation_steps: 8  # ours
warmup_steps: 0.01  # ours
activation_checkpointing: true
save_total_limit: 2
