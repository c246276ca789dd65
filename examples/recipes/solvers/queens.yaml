task: examples/queens.py:Queens
data: queens16
output_dir: runs/queens
