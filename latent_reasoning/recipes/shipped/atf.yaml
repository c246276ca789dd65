# For your own questions, steps and answers: pass --dataset_name. It follows word_problems.yaml, with
# room for longer steps. It makes one pass over the rows, and a small file is first redrawn up to 10,000 of them.
method: atf
output_dir: runs/atf_own_data
model_name_or_path: HuggingFaceTB/SmolLM2-135M
redraw_up_to: 10000

latent_dim: 64
crvae:
  model_name_or_path: null  # a small codec from scratch learns in minutes what a cut-down LM does not in an hour
  backbone_config:
    model_type: llama
    hidden_size: 128
    intermediate_size: 256
    num_hidden_layers: 1
    num_attention_heads: 4
    initializer_range: 0.07
    max_position_embeddings: 8192
  vocab_size: 1024
  chunk_by: numbers
  chunk_size: 8
  keep_order: true
  registers_per_chunk: 1
  kl_floor: 2
  token_dropout: 0.5
  max_steps: 1000
  per_device_train_batch_size: 16
  per_device_eval_batch_size: 64
  learning_rate: 3e-3
  adam_beta2: 0.98
  warmup_steps: 0.05
  logging_steps: 200
  save_total_limit: 2
min_codec_accuracy: 0.8

lora: {r: 32, lora_alpha: 32}
head_hidden_size: 192
num_flow_times: 1
flow_time_exponent: 2
thought_noise: 0.3
next_chunk_bytes: 8
thought_history: 2
guess_temperature: 0.05  # 1 for samples that differ, as votes and GRPO need
start_at_tokens: true
head_warmup_steps: 6000
head_learning_rate: 4e-4
encoding_batch_size: 128
max_thoughts: 64
max_new_tokens: 512

num_train_epochs: 1
per_device_train_batch_size: 4
train_sampling_strategy: group_by_length
shuffle_length_groups: true
learning_rate: 1e-3
adam_beta2: 0.98
warmup_steps: 0.02
logging_steps: 25
per_device_eval_batch_size: 16
save_steps: 200
save_total_limit: 2
