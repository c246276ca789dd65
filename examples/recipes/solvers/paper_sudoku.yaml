# The paper's processes on the hard Sudoku lists. examples/mix_sudoku_lists.py makes the data.
base: paper_maze10.yaml
task: sudoku
data: runs/sudokus/train.csv
max_train_examples: 30000
eval_data: runs/sudokus/validation_diabolical.csv
output_dir: runs/paper_sudoku
model: {hidden_size: 32, num_loops: 4}
per_device_train_batch_size: 64
max_steps: 2000
