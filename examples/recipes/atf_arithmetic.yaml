# The whole ATF chain from scratch, on the built-in arithmetic task. Its result is bundled as `arithmetic`.
method: atf
output_dir: runs/atf_arithmetic
dataset_name: arithmetic
eval_dataset_name: arithmetic
max_rows: 60000
model_description: >-
  It answers one kind of question, worded as in its examples: the last digit of the total of seven one-digit
  counts, Monday to Sunday, for Mia's shells, Tom's tickets, Ada's pages or Ben's apples. Any other question gets
  a meaningless digit.

latent_dim: 16
vocab_size: 512

crvae:
  backbone_config:
    model_type: llama
    hidden_size: 48
    intermediate_size: 96
    num_hidden_layers: 2
    num_attention_heads: 2
    max_position_embeddings: 256
  chunk_by: lines
  chunk_size: 16
  registers_per_chunk: 1
  kl_weight: 0.003
  token_dropout: 0.3
  max_steps: 800
  per_device_train_batch_size: 16
  per_device_eval_batch_size: 100
  learning_rate: 5e-3
  warmup_steps: 30
  logging_steps: 100

backbone_config:
  model_type: llama
  hidden_size: 64
  intermediate_size: 192
  num_hidden_layers: 3
  num_attention_heads: 4
  max_position_embeddings: 256
head_hidden_size: 96
num_flow_times: 2
thought_loss_weight: 3
thought_noise: 0.3
max_thoughts: 16
max_new_tokens: 8
encoding_batch_size: 128

max_steps: 3000
per_device_train_batch_size: 32
per_device_eval_batch_size: 100
learning_rate: 3e-3
adam_beta2: 0.98
warmup_steps: 100
logging_steps: 250
save_steps: 1000
save_total_limit: 1
