# A codec that starts from the thought model's own backbone, as the paper's does, but keeps only its first three
# layers of six. `--backbone_config.num_hidden_layers 6` trains the whole one.
method: crvae
output_dir: runs/routes_codec_depth
model_name_or_path: runs/routes_start
backbone_config: {num_hidden_layers: 3}
dataset_name: routes
eval_dataset_name: routes
max_rows: 30000

latent_dim: 32
chunk_size: 64
initial_registers_per_chunk: 32
registers_per_chunk: 4
curriculum_fraction: 0.3
kl_floor: 1
token_dropout: 0.3

max_steps: 600
per_device_train_batch_size: 48
per_device_eval_batch_size: 250
train_sampling_strategy: group_by_length
muon: true
learning_rate: 3e-3
adam_beta2: 0.98
warmup_steps: 50
logging_steps: 100
