# ATF on a depth-first search of about 300 tokens, with one thought for every eight.
# First train routes_small.yaml and routes_start.yaml. Its result in compare_routes.yaml is bundled as `routes`.
method: atf
output_dir: runs/routes
model_name_or_path: runs/routes_start
dataset_name: routes
eval_dataset_name: routes
max_rows: 100000
model_description: >-
  It finds a route along one-way roads between towns that are named by capital letters, by a depth-first search that it
  carries out in thoughts. It has learned from generated maps of 5 to 26 towns.
card_examples: ["Roads: A>C, F>B, A>D, C>E, D>G, E>F, G>A, C>H, H>F. Find a route from A to B."]
prompt_pattern: 'Roads: [A-Z]>[A-Z](?:, [A-Z]>[A-Z])*\. Find a route from [A-Z] to [A-Z]\.'
prompt_hint: "Write it as `Roads: A>C, F>B, C>F. Find a route from A to B.`"

latent_dim: 16
crvae:
  model_name_or_path: null
  backbone_config:
    {model_type: llama, hidden_size: 128, intermediate_size: 256, num_hidden_layers: 2, num_attention_heads: 4, initializer_range: 0.06}
  merge_phrases: false
  vocab_size: 400
  chunk_size: 8
  initial_registers_per_chunk: 4  # the paper's curriculum, from 2:1
  registers_per_chunk: 1
  curriculum_fraction: 0.3
  kl_floor: 1
  token_dropout: 0.3
  seed: 0
  max_steps: 500
  per_device_train_batch_size: 64
  per_device_eval_batch_size: 250
  train_sampling_strategy: group_by_length
  muon: true
  learning_rate: 5e-3
  adam_beta2: 0.98
  warmup_steps: 50
  logging_steps: 100
  save_total_limit: 1

head_hidden_size: 256
num_flow_times: 2
flow_time_exponent: 2
thought_loss_weight: 10
thought_noise: 0.3
start_at_tokens: true
num_flow_steps: 8
max_thoughts: 128
max_new_tokens: 32
encoding_batch_size: 512

max_steps: 2000
per_device_train_batch_size: 192
per_device_eval_batch_size: 250
train_sampling_strategy: group_by_length
muon: true
learning_rate: 3e-3
lr_scheduler_type: linear
adam_beta2: 0.98
weight_decay: 0.05
warmup_steps: 50
logging_steps: 100
save_total_limit: 1
