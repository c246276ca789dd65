# Countdown with three numbers. No target of the public test sets is generated.
base: own_puzzle.yaml
data: countdown3
endless: true
max_train_examples: 2000
model: {patch_size: 5}  # a number and the sign after it
torch_compile: true
output_dir: runs/countdown3
