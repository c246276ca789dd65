# Countdown with three numbers. No target of the public test sets is generated.
base: own_puzzle.yaml
data: countdown3
endless: true
max_train_examples: 2000
model: {max_position_embeddings: 80}  # room for countdown.yaml, which goes on from here
torch_compile: true
output_dir: runs/countdown3
