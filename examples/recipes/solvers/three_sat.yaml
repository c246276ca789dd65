# A puzzle in a file of one's own, with 5, 7 and 9 variables.
base: own_puzzle.yaml
task: examples/three_sat.py:ThreeSat
data: 3sat5,7,9
endless: true
model: {patch_size: 4}  # a clause
output_dir: runs/three_sat
