task: examples/latin_squares.py:Latin
data: latin6
output_dir: runs/latin_squares
