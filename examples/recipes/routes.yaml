# ATF on a depth-first search of about 300 tokens, with one thought for every eight.
# Its result is bundled as `routes`. First train routes_codec.yaml and routes_start.yaml.
method: atf
output_dir: runs/routes
model_name_or_path: runs/routes_start
crvae: runs/routes_codec
dataset_name: [{path: routes, max_rows: 70000}, {path: routes_small, max_rows: 20000}]
eval_dataset_name: routes
model_description: >-
  It finds a route along one-way roads between towns that are named by capital letters, by a depth-first search that it
  carries out in thoughts. It has learned from generated maps of 5 to 26 towns.
card_examples: ["Roads: A>C, F>B, A>D, C>E, D>G, E>F, G>A, C>H, H>F. Find a route from A to B."]
prompt_pattern: 'Roads: [A-Z]>[A-Z](?:, [A-Z]>[A-Z])*\. Find a route from [A-Z] to [A-Z]\.'
prompt_hint: "Write it as `Roads: A>C, F>B, C>F. Find a route from A to B.`"

latent_dim: 16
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

max_steps: 1865
per_device_train_batch_size: 256
per_device_eval_batch_size: 250
train_sampling_strategy: group_by_length
muon: true
learning_rate: 3e-3
lr_scheduler_type: warmup_stable_decay
lr_scheduler_kwargs: {num_decay_steps: 527}
adam_beta2: 0.98
weight_decay: 0.05
warmup_steps: 50
logging_steps: 100
save_total_limit: 1
