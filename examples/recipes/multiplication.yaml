# Products of up to four digits by four, from scratch. Its result is bundled as `multiplication`.
method: atf
output_dir: runs/multiplication
dataset_name: multiplication_typed
eval_dataset_name: multiplication_typed
max_rows: 50000
model_description: >-
  It multiplies two whole numbers of one to four digits, with one thought for each product of two digits, and refuses
  any other question. Its prompt template writes both numbers with four digits before the network reads them.
card_examples: ["2967 * 6361", "What is 48 times 1,207?"]
prompt_pattern: '(?i)(?:what is |what.s |calculate |compute )?(?:[0-9],[0-9]{3}|[0-9]{1,4}) *(?:[*x×·]|times) *(?:[0-9],[0-9]{3}|[0-9]{1,4}) *=? *[?.]?'
prompt_hint: It multiplies two whole numbers of one to four digits, as in `4821*7306` or `48 times 7`.
chat_template: &four_digits_each >-
  {%- set kept = namespace(text='') -%}
  {%- for c in messages[-1]['content'] if c != ',' -%}{%- set kept.text = kept.text ~ (c if c.isdigit() else ' ') -%}{%- endfor -%}
  {%- for number in kept.text.split() -%}{{ number.zfill(4) }}*{%- endfor -%}=

latent_dim: 24
vocab_size: 258
crvae:
  chat_template: *four_digits_each
  backbone_config:
    model_type: llama
    hidden_size: 64
    intermediate_size: 64
    num_hidden_layers: 1
    num_attention_heads: 2
    initializer_range: 0.1
    max_position_embeddings: 256
  chunk_by: lines
  chunk_size: 8
  keep_order: true
  registers_per_chunk: 1
  kl_floor: 2
  token_dropout: 0.5
  max_steps: 400
  per_device_train_batch_size: 4
  per_device_eval_batch_size: 100
  learning_rate: 4e-3
  adam_beta2: 0.98
  warmup_steps: 30
  logging_steps: 200

backbone_config:
  model_type: llama
  hidden_size: 96
  intermediate_size: 192
  num_hidden_layers: 3
  num_attention_heads: 6
  initializer_range: 0.06
  rope_parameters: {rope_type: default, rope_theta: 100}
  max_position_embeddings: 256
head_hidden_size: 96
num_flow_times: 1
flow_time_exponent: 2
thought_noise: 0.3
thought_loss_weight: 10
num_flow_steps: 1  # each thought has one right value, which the first step predicts
max_thoughts: 16
max_new_tokens: 12
encoding_batch_size: 512

max_steps: 4000
per_device_train_batch_size: 48
per_device_eval_batch_size: 500
muon: true
learning_rate: 3e-3
adam_beta2: 0.98
weight_decay: 0.05
warmup_steps: 100
logging_steps: 200
eval_strategy: steps
eval_steps: 1000
num_scored_rows: 200
save_total_limit: 1
