task: examples/three_sat.py:ThreeSat
data: 3sat5,7,9
output_dir: runs/three_sat
