# ATF in the paper's form, on your own worked solutions and your own model:
#
#     latent-reasoning train atf --dataset_name FILE --model_name_or_path MODEL
#
# A rationale becomes a few lossy thoughts, which hold its plan and not its numbers. A short written solution follows
# them, so the arithmetic is the backbone's own. It makes one pass over the rows.
method: atf
output_dir: runs/atf
model_name_or_path: HuggingFaceTB/SmolLM2-360M
answer_style: working
hold_out: 0.05

latent_dim: 32
crvae:
  model_name_or_path: null  # a small codec from scratch learns in minutes what a cut-down LM does not in an hour
  backbone_config:
    model_type: llama
    hidden_size: 128
    intermediate_size: 256
    num_hidden_layers: 1
    num_attention_heads: 4
    initializer_range: 0.07
    max_position_embeddings: 16384
  vocab_size: 2048
  merge_phrases: false
  hide_numbers: true
  mark_end: true
  chunk_size: auto
  keep_order: true
  registers_per_chunk: 1
  kl_weight: 0.02
  token_dropout: 0.5
  max_steps: 800
  per_device_train_batch_size: 16
  per_device_eval_batch_size: 64
  train_sampling_strategy: group_by_length
  shuffle_length_groups: true
  learning_rate: 3e-3
  adam_beta2: 0.98
  warmup_steps: 0.05
  logging_steps: 200
  save_total_limit: 1
min_codec_gain: 0.1

lora: {r: 16, lora_alpha: 32}
head_hidden_size: 256
center_state: true
flow_time_exponent: 2
num_flow_times: 16
thought_loss_weight: 0.5
stop_loss_weight: 0.05
thought_noise: 0.5
wrong_plan_rate: 0.1
reading_steps: 60
num_flow_steps: 8
thought_guidance: 2
start_at_tokens: true
head_warmup_steps: 800
head_fit_share: 0.5
head_learning_rate: 6e-4
thought_in_learning_rate: 2e-5
encoding_batch_size: 128

num_train_epochs: 1
per_device_train_batch_size: 8
learning_rate: 4e-4
adam_beta2: 0.98
warmup_steps: 0.03
logging_steps: 20
per_device_eval_batch_size: 16
save_steps: 50
save_total_limit: 2
