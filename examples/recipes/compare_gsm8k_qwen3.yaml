# An afternoon on one GPU: atf_gsm8k_qwen3.yaml beside its twins, each on the same rows for the same three passes.
#
#     latent-reasoning compare examples/recipes/compare_gsm8k_qwen3.yaml
#
# About three hours of one H100, an hour for each, in 25 GB; validation and evaluation come on top. That is from eight
# timed steps of each, on a backbone of Qwen3-0.6B's shape with random weights and SmolLM2's tokenizer.
# For your own GPU, `latent-reasoning train examples/recipes/atf_gsm8k_qwen3.yaml --dry_run` times one of the three.
recipe: atf_gsm8k_qwen3.yaml
output_dir: runs/compare_gsm8k_qwen3
runs:
  text_cot: {answer_style: result}  # it has written the working already
  no_thoughts: {}
  atf: {}
evaluation: {data: gsm8k, batch_size: 128}
