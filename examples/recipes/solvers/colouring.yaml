task: examples/colouring.py:Colouring
data: colouring30
output_dir: runs/colouring
