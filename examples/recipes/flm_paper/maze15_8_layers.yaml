# The FLM paper's 59.90M model (Tables 5 and 6), for one GPU. On several, divide gradient_accumulation_steps.
method: flm
data: maze15
output_dir: runs/maze15_8_layers
model:
  hidden_size: 768
  num_hidden_layers: 8
  num_attention_heads: 8
  max_position_embeddings: 2048
  characters: "0123456789*+-/=,abcdefghij"
num_train_epochs: 1000  # 2000 for the discrete methods
per_device_train_batch_size: 16
gradient_accumulation_steps: 16
eval_strategy: steps
eval_steps: 2000
save_steps: 2000
save_total_limit: 2
