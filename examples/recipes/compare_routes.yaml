# The ATF paper's Tables 1, 2, 4, 8 and 11 and its Figure 3, on `routes`, with Coconut, CODI and CoLaR.
# First train routes_small.yaml and routes_start.yaml. The rivals' rates come from compare_routes_rates.yaml.
recipe: routes.yaml
output_dir: runs/compare_routes
encoding_cache_dir: runs/compare_routes/_registers
torch_compile: true
starts_from_text: false  # the shared start reasons in text already
eval_strategy: steps
eval_steps: 0.25
num_scored_rows: 250
seeds: [0, 1, 2]
evaluation: {data: routes, batch_size: 1000, num_timed: 0}

runs:
  text_cot: {max_steps: 1600, per_device_train_batch_size: 128}
  no_thoughts: {max_steps: 2150, per_device_train_batch_size: 384}
  text_cut: {model_of: text_cot, evaluation: {thinking_budget: 128}}  # ATF's `max_thoughts`
  atf: {}
  atf_silent: {model_of: atf, evaluation: {max_thoughts: 0}}
  mse: {head_type: mse}
  gaussian: {head_type: gaussian}
  atf_grpo:
    method: atf_grpo
    model_of: atf
    max_rows: 8000
    eval_dataset_name: null
    num_generations: 8
    per_device_train_batch_size: 1024
    max_steps: 40
    learning_rate: 1e-4
    warmup_steps: 4
    logging_steps: 5

  atf_4: {seeds: 0, max_thoughts: 256, max_steps: 1500, crvae: {chunk_size: 4, initial_registers_per_chunk: 2, max_steps: 300}}
  atf_16: {seeds: 0, max_thoughts: 64, crvae: {chunk_size: 16, initial_registers_per_chunk: 8, max_steps: 1000}}
  atf_16_guided: {model_of: atf_16, seeds: 0, evaluation: {thought_guidance: 3}}
  atf_32: &wide
    seeds: 0
    max_thoughts: 32
    max_steps: 2400
    latent_dim: 32
    crvae: {chunk_size: 32, initial_registers_per_chunk: 16, max_steps: 1000}
  atf_64: {<<: *wide, max_thoughts: 16, max_steps: 2000, crvae: {chunk_size: 64, initial_registers_per_chunk: 32, max_steps: 600}}
  atf_128: {<<: *wide, max_thoughts: 8, max_steps: 2000, crvae: {chunk_size: 128, initial_registers_per_chunk: 64, max_steps: 600}}

  coconut:
    method: coconut
    seeds: 0
    max_thoughts: 6
    thoughts_per_step: 1
    epochs_per_stage: 0.12
    learning_rate: 1e-2
    max_steps: 1400
    per_device_train_batch_size: 384
    eval_steps: 200
    torch_compile: false
  codi: {method: codi, seeds: 0, max_thoughts: 6, learning_rate: 1e-2, max_steps: 1000, eval_steps: 200, torch_compile: false}
  colar: {method: colar, seeds: 0, max_compression: 8, max_thoughts: 128, learning_rate: 1e-2, max_steps: 2400, eval_steps: 400}

  coverage: &sweep {model_of: atf, seeds: 0, evaluation: {limit: 200, sweep: [num_samples, 16, 100]}}
  coverage_gaussian: {<<: *sweep, model_of: gaussian}
  guidance: {<<: *sweep, evaluation: {limit: 250, num_samples: 16, sweep: [thought_guidance, 0.5, 1, 1.5, 2, 4]}}
  margins: {<<: *sweep, evaluation: {sweep: [stop_margin, -16, -12, -8, 0, 8, 12, 16]}}
