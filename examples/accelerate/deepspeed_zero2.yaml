# Shards gradients and optimiser state: for the CR-VAE and ATF stages. It needs `pip install deepspeed`.
#   accelerate launch --config_file examples/accelerate/deepspeed_zero2.yaml -m latent_reasoning train RECIPE.yaml
compute_environment: LOCAL_MACHINE
distributed_type: DEEPSPEED
mixed_precision: bf16
num_machines: 1
num_processes: 8
deepspeed_config:
  zero_stage: 2
  zero3_init_flag: false
  gradient_accumulation_steps: auto
  gradient_clipping: auto
  offload_optimizer_device: none
