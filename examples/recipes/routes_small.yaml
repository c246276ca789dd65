# The first half of the start that routes.yaml and its rivals share: a new backbone learns to search small maps in text.
method: text_cot
output_dir: runs/routes_small
dataset_name: routes_small
eval_dataset_name: routes_small
max_rows: 60000
merge_phrases: false
vocab_size: 400

backbone_config:
  model_type: qwen3
  hidden_size: 128
  intermediate_size: 384
  num_hidden_layers: 6
  num_attention_heads: 4
  num_key_value_heads: 4
  head_dim: 32
  initializer_range: 0.05
  rope_parameters: {rope_type: default, rope_theta: 1000000}  # some dimensions must hardly turn across a whole map
  max_position_embeddings: 2048

max_steps: 1994
per_device_train_batch_size: 128
per_device_eval_batch_size: 250
muon: true
learning_rate: 3e-3
lr_scheduler_type: warmup_stable_decay
lr_scheduler_kwargs: {num_decay_steps: 554}
adam_beta2: 0.98
weight_decay: 0.05
warmup_steps: 100
logging_steps: 100
save_total_limit: 1
