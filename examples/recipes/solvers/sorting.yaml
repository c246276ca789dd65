# A task of one's own on the paper's backbone, for a CPU. First: python examples/make_sorting_table.py runs/sorting
method: flm  # or mdlm, sedd, d3pm, cot
data: runs/sorting/train.csv
output_dir: runs/sorting_flm
model:
  hidden_size: 64
  num_hidden_layers: 2
  num_attention_heads: 4
  dropout: 0.0
learning_rate: 3e-3
max_steps: 1500
per_device_train_batch_size: 32
per_device_eval_batch_size: 250
max_eval_examples: 500
logging_steps: 250
save_total_limit: 1
