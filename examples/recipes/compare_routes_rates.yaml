# Short runs at three rates for each rival in compare_routes.yaml, which takes the one with the least validation loss.
recipe: routes.yaml
output_dir: runs/compare_routes_rates
starts_from_text: false
max_rows: 30000
max_steps: 200
warmup_steps: 20
per_device_train_batch_size: 128
num_scored_rows: 0
seeds: 0
evaluation: {data: routes, split: validation, limit: 100, batch_size: 100, num_timed: 0}
runs:
  coconut_3e-3: &coconut {method: coconut, max_thoughts: 6, thoughts_per_step: 1, epochs_per_stage: 0.03}
  coconut_1e-3: {<<: *coconut, learning_rate: 1e-3}
  coconut_1e-2: {<<: *coconut, learning_rate: 1e-2}
  codi_3e-3: &codi {method: codi, max_thoughts: 6}
  codi_1e-3: {<<: *codi, learning_rate: 1e-3}
  codi_1e-2: {<<: *codi, learning_rate: 1e-2}
  colar_3e-3: &colar {method: colar, max_compression: 8, max_thoughts: 128}
  colar_1e-3: {<<: *colar, learning_rate: 1e-3}
  colar_1e-2: {<<: *colar, learning_rate: 1e-2}
