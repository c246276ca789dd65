# A whole model on each GPU. All four trainers, the encoding and `eval` run so.
#   accelerate launch --config_file examples/accelerate/ddp.yaml -m latent_reasoning train RECIPE.yaml
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
mixed_precision: bf16
num_machines: 1
num_processes: 8
