# The whole ATF chain from scratch, on the built-in arithmetic task. Its result is bundled as `arithmetic`.
method: atf
output_dir: runs/atf_arithmetic
dataset_name: arithmetic
eval_dataset_name: arithmetic
max_rows: 20000
model_description: >-
  It answers one kind of question, worded as in its examples: the last digit of the total of seven one-digit
  counts, Monday to Sunday, for Mia's shells, Tom's tickets, Ada's pages or Ben's apples. Any other question gets
  a meaningless digit.

latent_dim: 32
vocab_size: 512

crvae:
  backbone_config:
    model_type: llama
    hidden_size: 64
    intermediate_size: 128
    num_hidden_layers: 1
    num_attention_heads: 4
    initializer_range: 0.1
    max_position_embeddings: 256
  chunk_by: lines
  chunk_size: 16
  registers_per_chunk: 1
  kl_weight: 0.001
  kl_floor: 2
  token_dropout: 0.5
  max_steps: 1200
  per_device_train_batch_size: 8
  per_device_eval_batch_size: 100
  learning_rate: 2e-3
  adam_beta2: 0.98
  warmup_steps: 30
  logging_steps: 200

backbone_config:
  model_type: llama
  hidden_size: 64
  intermediate_size: 192
  num_hidden_layers: 3
  num_attention_heads: 4
  initializer_range: 0.06
  rope_parameters: {rope_type: default, rope_theta: 100}
  max_position_embeddings: 256
head_hidden_size: 96
flow_time_exponent: 2
num_flow_times: 2
thought_loss_weight: 10
thought_noise: 0.3
max_thoughts: 16
max_new_tokens: 8
encoding_batch_size: 128

max_steps: 3500
per_device_train_batch_size: 32
per_device_eval_batch_size: 100
learning_rate: 4e-3
adam_beta2: 0.98
warmup_steps: 100
logging_steps: 250
save_steps: 1000
save_total_limit: 1
