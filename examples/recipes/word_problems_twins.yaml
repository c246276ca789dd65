# Twins for the bundled `word_problems`, at a fraction of the cost of compare_word_problems.yaml with its start.
# They go on from the bundled model's backbone, so each has had all of its data and compute, and some more.
recipe: word_problems.yaml
output_dir: runs/word_problems_twins
model_name_or_path: word_problems
runs:
  text_cot:
    dataset_name: {path: runs/word_problems_data/prose.jsonl, max_rows: 1200}
    answer_style: result
    max_new_tokens: 256
  no_thoughts: {max_steps: 100}
eval_strategy: "no"
evaluation: {data: runs/word_problems_data/validation.jsonl, batch_size: 50}
