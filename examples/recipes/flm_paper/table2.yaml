# Table 2 of the FLM paper. The second set is Kaggle's bryanpark/sudoku: download its sudoku.csv first.
recipe: sudoku_extreme_12_layers.yaml
output_dir: runs/table2
runs:
  FLM: {method: flm}
  MDLM: {method: mdlm}
  SEDD: {method: sedd}
  D3PM: {method: d3pm}
  CoT: {method: cot, model: {max_position_embeddings: 384}}  # a trace takes three tokens a blank
evaluation:
  data: [sapientinc/sudoku-extreme, sudoku.csv]
  paper_split: true
  limit: 1000
  num_steps: [1, 2, 16, 64, 256, 512]
