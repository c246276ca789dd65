base: countdown.yaml
model_name_or_path: runs/countdown
output_dir: runs/countdown_search
data_seed: 2
model: {restart_after: 8, default_num_steps: 128}
rollout_steps: 8
learning_rate: 2e-3
warmup_steps: 50
save_steps: 1000
