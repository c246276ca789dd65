# The FLM paper's Table 2: its four processes with the same network, data and updates, on hard Sudokus.
base: compare_paper_maze10.yaml
recipe: paper_sudoku.yaml
output_dir: runs/compare_paper_sudoku
evaluation:
  data: [sapientinc/sudoku-extreme, runs/diabolical/test.csv]
  limit: 500
