# A starting point for your own traces: pass --dataset_name. It trains on every row, one pass for each stage.
method: atf
output_dir: runs/atf_own_data
model_name_or_path: HuggingFaceTB/SmolLM2-135M
latent_dim: 64

crvae:
  chunk_size: 64  # for short steps, one to a line, use `chunk_by: lines` and one register
  initial_registers_per_chunk: 16
  registers_per_chunk: 4
  token_dropout: 0.1
  num_train_epochs: 1
  learning_rate: 3e-4
  warmup_steps: 0.03
  save_steps: 200
  save_total_limit: 2

thought_noise: 0.3
max_thoughts: 64
max_new_tokens: 512

num_train_epochs: 1
learning_rate: 3e-4
warmup_steps: 0.03
save_steps: 200
save_total_limit: 2
