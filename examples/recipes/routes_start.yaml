# The backbone that routes.yaml and its rivals start from, as the paper's models start from one that reasons in text.
# It goes on from routes_small.yaml, with large maps.
base: routes_small.yaml
output_dir: runs/routes_start
model_name_or_path: runs/routes_small
backbone_config: null
dataset_name: [{path: routes, max_rows: 70000}, {path: routes_small, max_rows: 20000}]
eval_dataset_name: routes
max_rows: null

max_steps: 2542
per_device_train_batch_size: 96
train_sampling_strategy: group_by_length
lr_scheduler_kwargs: {num_decay_steps: 660}
warmup_steps: 50
