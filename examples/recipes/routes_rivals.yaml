# Rivals of the bundled `routes` with a head start, at a size for a CPU.
# They go on from the bundled model's backbone, so each has had all of its data and compute, and some more.
recipe: routes.yaml
output_dir: runs/routes_rivals
model_name_or_path: routes
crvae: routes
encoding_cache_dir: runs/routes_rivals/_registers
starts_from_text: false
max_rows: 32000
max_steps: 1000
per_device_train_batch_size: 32
per_device_eval_batch_size: 50
eval_strategy: steps
eval_steps: 0.25
num_scored_rows: 250
seeds: [0, 1, 2]
evaluation: {data: routes, batch_size: 250, num_timed: 0}

runs:
  text_cot:
    seeds: 0
    max_rows: 48000
    max_steps: 1500
    lr_scheduler_type: warmup_stable_decay
    lr_scheduler_kwargs: {num_decay_steps: 450}
  no_thoughts: {seeds: 0}
  gaussian: {head_type: gaussian}
  flow: {}  # a new flow head, as the control for so short a run

  # These go on from the text twin, on so few maps that a CPU can train a rival until it overfits.
  atf: &levelled
    starts_from_text: true
    seeds: 0
    max_rows: 8000
    max_steps: 1500
    lr_scheduler_type: warmup_stable_decay  # a rate that falls all along would level any curve
    lr_scheduler_kwargs: {num_decay_steps: 250}
    eval_steps: 250
    save_steps: 250
  # Their rate is the best of compare_routes_rates.yaml, halved for a quarter of its batch.
  coconut: &coconut
    {<<: *levelled, method: coconut, max_thoughts: 6, thoughts_per_step: 1, epochs_per_stage: 0.12, learning_rate: 5e-3}
  codi: {<<: *levelled, method: codi, max_thoughts: 6, learning_rate: 5e-3}
  colar: &colar {<<: *levelled, method: colar, max_compression: 8, max_thoughts: 128, learning_rate: 5e-3}
  coconut_slow: {<<: *coconut, epochs_per_stage: 0.3, learning_rate: 1.5e-3}
  colar_slow: {<<: *colar, learning_rate: 1.5e-3}
