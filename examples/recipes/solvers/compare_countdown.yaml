# countdown3.yaml beside the paper's methods. All have the same network, optimiser, generator, batch size and updates.
output_dir: runs/compare_countdown
data: countdown3
endless: true
max_train_examples: 2000
max_eval_examples: 200
model:
  hidden_size: 96
  num_hidden_layers: 3
  num_attention_heads: 3
  rotary: true
  dropout: 0.0
  attn_implementation: eager
  max_position_embeddings: 80
muon: true
learning_rate: 6e-3
ema_decay: 0.995
max_steps: 8000
per_device_train_batch_size: 96
per_device_eval_batch_size: 200
logging_steps: 500
torch_compile: true
runs:
  held: {recipe: countdown3.yaml}
  FLM: {method: flm}
  MDLM: {method: mdlm}
  CoT: {method: cot}
evaluation:
  data: [runs/cd3_test.jsonl]
  num_steps: [32]
  samplers: [held, held_until_valid, euler, entropy, autoregressive]
  decodings: [greedy]
  batch_size: 250
  num_timed: 0
