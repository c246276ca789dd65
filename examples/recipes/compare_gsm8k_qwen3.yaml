# An afternoon on one GPU: atf_gsm8k_qwen3.yaml beside its twins, each on the same rows for the same three passes.
#
#     latent-reasoning compare examples/recipes/compare_gsm8k_qwen3.yaml
#
# HOURS
# For your own GPU, `latent-reasoning train examples/recipes/atf_gsm8k_qwen3.yaml --dry_run` times one of the three.
recipe: atf_gsm8k_qwen3.yaml
output_dir: runs/compare_gsm8k_qwen3
runs:
  text_cot: {answer_style: result}  # it has written the working already
  no_thoughts: {}
  atf: {}
evaluation: {data: gsm8k, batch_size: 128}
