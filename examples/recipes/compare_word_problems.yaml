# word_problems.yaml beside its twins. All three go on from word_problems_start.yaml, so train that first.
recipe: word_problems.yaml
output_dir: runs/compare_word_problems
runs:
  text_cot: {answer_style: result}  # it reasons in prose where a row has it, and so takes the most compute
  no_thoughts: {num_train_epochs: 1.06}  # for the compute that ATF spends on its codec, head and thoughts
  atf: {}
evaluation: {data: gsm8k, batch_size: 50}
