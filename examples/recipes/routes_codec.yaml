# The codec of routes.yaml: fixed chunks of eight tokens, and the paper's curriculum from 2:1 down to 8:1.
method: crvae
output_dir: runs/routes_codec
dataset_name: routes
eval_dataset_name: routes
max_rows: 80000
merge_phrases: false
vocab_size: 400

backbone_config:
  {model_type: llama, hidden_size: 128, intermediate_size: 256, num_hidden_layers: 2, num_attention_heads: 4, initializer_range: 0.06}
latent_dim: 16
chunk_size: 8
initial_registers_per_chunk: 4
registers_per_chunk: 1
curriculum_fraction: 0.3
kl_floor: 1
token_dropout: 0.3

max_steps: 500
per_device_train_batch_size: 64
per_device_eval_batch_size: 250
num_scored_rows: 20
muon: true
learning_rate: 5e-3
adam_beta2: 0.98
warmup_steps: 50
logging_steps: 100
