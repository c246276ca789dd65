# Countdown with three numbers; `countdown3,4,5` mixes in more. No target of the public test sets is generated.
base: own_puzzle.yaml
data: countdown3
endless: true
max_train_examples: 2000
torch_compile: true
output_dir: runs/countdown
