# The FLM paper's 258.81M model (Tables 5 and 6), for one GPU. On several, divide gradient_accumulation_steps.
method: flm
data: maze20
output_dir: runs/maze20_20_layers
model:
  hidden_size: 1024
  num_hidden_layers: 20
  num_attention_heads: 16
  max_position_embeddings: 4096
  characters: "0123456789*+-/=,abcdefghij"
num_train_epochs: 1000  # 2000 for the discrete methods
per_device_train_batch_size: 4
gradient_accumulation_steps: 64
eval_strategy: steps
eval_steps: 2000
save_steps: 2000
save_total_limit: 2
