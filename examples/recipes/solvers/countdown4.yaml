# The first stage of the bundled Countdown model: three and four numbers, whose answers are shorter.
base: countdown3.yaml
data: countdown3,4
model: {num_hidden_layers: 5, max_position_embeddings: 90}  # room for countdown.yaml, which goes on from here
learning_rate: 5e-3
lr_scheduler_type: constant_with_warmup
weight_decay: 0.03
ema_decay: 0.998
max_steps: 22000
max_eval_examples: 600
save_steps: 2000
output_dir: runs/countdown4
