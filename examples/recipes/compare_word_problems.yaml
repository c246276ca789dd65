# word_problems.yaml beside its twins. All three go on from word_problems_start.yaml, so train that first.
recipe: word_problems.yaml
output_dir: runs/compare_word_problems
runs:  # the twins' passes give them about as many unpadded tokens as ATF's compute would buy
  text_cot: {num_train_epochs: 0.9, answer_style: result, max_new_tokens: 256}  # in prose, where a row has it
  no_thoughts: {num_train_epochs: 1.15}
  atf: {}
evaluation: {data: gsm8k, batch_size: 50}
