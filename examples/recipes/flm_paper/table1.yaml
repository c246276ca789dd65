# Table 1 of the FLM paper, for Maze10. For Maze15, add:
#   --recipe maze15_12_layers.yaml --evaluation.data maze15 --runs.CoT.model.max_position_embeddings 2176
# and for Maze20 --recipe maze20_20_layers.yaml --evaluation.data maze20, each with its own --output_dir.
recipe: maze10_8_layers.yaml
output_dir: runs/table1_maze10
runs:
  FLM: {method: flm}
  MDLM: {method: mdlm, num_train_epochs: 2000}
  SEDD: {method: sedd, num_train_epochs: 2000}
  D3PM: {method: d3pm, num_train_epochs: 2000}
  CoT: {method: cot, num_train_epochs: 2000}
evaluation:
  data: [maze10]
  num_steps: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]
