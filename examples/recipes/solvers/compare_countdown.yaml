# countdown3.yaml beside the paper's methods. All have the same network, optimiser, generator, updates and FLOPs.
output_dir: runs/compare_countdown
data: countdown3
endless: true
max_train_examples: 2000
max_eval_examples: 200
model: {hidden_size: 96, num_hidden_layers: 4, num_attention_heads: 6, dropout: 0.0, attn_implementation: eager, patch_size: 5}
muon: true
learning_rate: 6e-3
ema_decay: 0.995
max_steps: 2500
per_device_train_batch_size: 128
per_device_eval_batch_size: 200
eval_strategy: "no"
logging_steps: 500
torch_compile: false
runs:
  held: {recipe: countdown3.yaml}
  FLM: {method: flm}
  MDLM: {method: mdlm}
  CoT: {method: cot, per_device_train_batch_size: 40}  # it has 33 positions a puzzle, and the others 10
evaluation:
  data: [runs/cd3_test.jsonl]
  num_steps: [1, 16]
  samplers: [held, held_until_valid, euler, entropy, autoregressive]
  decodings: [greedy]
  batch_size: 250
  num_timed: 0
