# The FLM paper's 140.83M model (Tables 5 and 6), for one GPU. On several, divide gradient_accumulation_steps.
method: flm
data: maze20
output_dir: runs/maze20_14_layers
model:
  hidden_size: 896
  num_hidden_layers: 14
  num_attention_heads: 14
  max_position_embeddings: 4096
  characters: "0123456789*+-/=,abcdefghij"
num_train_epochs: 1000  # 2000 for the discrete methods
per_device_train_batch_size: 4
gradient_accumulation_steps: 64
eval_strategy: steps
eval_steps: 2000
save_steps: 2000
save_total_limit: 2
