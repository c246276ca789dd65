# The FLM paper's Table 1: its four processes with the same network, data and updates. Maze15 is not trained on.
recipe: paper_maze10.yaml
output_dir: runs/compare_paper_maze10
runs:
  FLM: {method: flm}
  MDLM: {method: mdlm}
  SEDD: {method: sedd}
  D3PM: {method: d3pm}
evaluation:
  data: [maze10, maze15]
  num_steps: [1, 2, 4, 16, 64]
  batch_size: 1000
  num_timed: 0
