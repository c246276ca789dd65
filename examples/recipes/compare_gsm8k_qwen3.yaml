# An afternoon on one GPU: atf_gsm8k_qwen3.yaml beside its twins, each on the same rows for the same three passes.
#
#     latent-reasoning compare examples/recipes/compare_gsm8k_qwen3.yaml
#
# An estimate from its 7e17 FLOPs, at the 80 TFLOP/s that small batches may reach on an H100: two and a half hours.
# For your own GPU, `latent-reasoning train examples/recipes/atf_gsm8k_qwen3.yaml --dry_run` times one of the three.
recipe: atf_gsm8k_qwen3.yaml
output_dir: runs/compare_gsm8k_qwen3
runs:
  text_cot: {answer_style: result}  # it has written the working already
  no_thoughts: {}
  atf: {}
evaluation: {data: gsm8k, batch_size: 128}
