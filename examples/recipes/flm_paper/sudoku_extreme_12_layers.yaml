# The FLM paper's 86.88M model (Tables 5 and 6), for one GPU. On several, divide gradient_accumulation_steps.
method: flm
data: sapientinc/sudoku-extreme
task: sudoku
paper_split: true
output_dir: runs/sudoku_extreme_12_layers
model:
  hidden_size: 768
  num_hidden_layers: 12
  num_attention_heads: 12
  max_position_embeddings: 256
  characters: "0123456789*+-/=,abcdefghij"
learning_rate: 1e-4
warmup_steps: 500
num_train_epochs: 300
per_device_train_batch_size: 128
gradient_accumulation_steps: 8
eval_strategy: steps
eval_steps: 2000
save_steps: 2000
save_total_limit: 2
