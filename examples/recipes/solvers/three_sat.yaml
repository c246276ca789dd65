# A puzzle in a file of one's own. `3sat7` and `3sat9` have more variables.
base: own_puzzle.yaml
task: examples/three_sat.py:ThreeSat
data: 3sat5
endless: true
output_dir: runs/three_sat
