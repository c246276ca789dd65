method: atf
output_dir: runs/routes
dataset_name: routes
eval_dataset_name: routes
max_rows: 100000
merge_phrases: false
vocab_size: 400

latent_dim: 32
crvae:
  backbone_config:
    {model_type: llama, hidden_size: 128, intermediate_size: 256, num_hidden_layers: 2, num_attention_heads: 4, initializer_range: 0.06}
  chunk_size: 16
  initial_registers_per_chunk: 8
  registers_per_chunk: 1
  curriculum_fraction: 0.3
  kl_floor: 1
  token_dropout: 0.3
  max_steps: 500
  muon: true
  num_scored_rows: 20
  per_device_train_batch_size: 64
  per_device_eval_batch_size: 250
  learning_rate: 5e-3
  adam_beta2: 0.98
  warmup_steps: 50
  logging_steps: 100

backbone_config:
  model_type: qwen3
  hidden_size: 128
  intermediate_size: 384
  num_hidden_layers: 6
  num_attention_heads: 4
  num_key_value_heads: 4
  head_dim: 32
  initializer_range: 0.05
  rope_parameters: {rope_type: default, rope_theta: 1000000}  # most dimensions must hardly turn across a map
  max_position_embeddings: 2048
head_hidden_size: 256
num_flow_times: 2
flow_time_exponent: 2
thought_loss_weight: 10
thought_noise: 0.3
max_thoughts: 64
max_new_tokens: 32
encoding_batch_size: 512

max_steps: 3000
per_device_train_batch_size: 64
per_device_eval_batch_size: 250
train_sampling_strategy: group_by_length
shuffle_length_groups: true
muon: true
learning_rate: 4e-3
lr_scheduler_type: warmup_stable_decay
lr_scheduler_kwargs: {num_decay_steps: 800}
adam_beta2: 0.98
weight_decay: 0.05
warmup_steps: 100
logging_steps: 100
save_total_limit: 1
