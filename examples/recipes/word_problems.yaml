# The default recipe on SmolLM2-360M and public word problems.
# Its result is bundled as `word_problems`.
# First train word_problems_start.yaml.
base: atf
output_dir: runs/word_problems
model_name_or_path: runs/word_problems_start
dataset_name:
  - runs/word_problems_data/train.jsonl
  - {path: runs/word_problems_data/numbered_no_problems.jsonl, answer_style: result}
eval_dataset_name: {path: runs/word_problems_data/validation.jsonl, max_rows: 64}
model_description: >-
  It solves English word problems with a few equations. It has learned from about 16,000 problems and variants from
  GSM8K (Cobbe et al., 2021), GSM8K-Aug (Deng et al., 2023), ParaMAWPS (Raiyan et al., 2023) and MathCAMPS (Mishra et
  al., 2024), and is often wrong where a problem takes more than two steps.
card_examples: ["A hall has 4,800 seats and 1,900 are taken. How many are free?"]
prompt_pattern: '(?is).*(?:\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|dozen|half|twice)\b).*'
prompt_hint: It solves word problems, and this has no number in it.
max_new_tokens: 128
lora: {r: 8, lora_alpha: 32}
attn_implementation: eager  # as in word_problems_start.yaml
eval_strategy: steps
eval_steps: 0.25
