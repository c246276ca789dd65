# GSM8K for lm-evaluation-harness, asked as an ATF model is trained: the bare question, with no examples before it.
task: gsm8k_atf
dataset_path: openai/gsm8k
dataset_name: main
test_split: test
output_type: generate_until
doc_to_text: "{{ question }}"
doc_to_target: "{{ answer.split('####')[-1] | trim }}"
generation_kwargs: {until: [], do_sample: false, max_gen_toks: 64}
filter_list:
  - name: last-number
    filter:
      - {function: regex, regex_pattern: '(-?\d[\d,]*(?:\.\d+)?)', group_select: -1}
      - {function: take_first}
metric_list:
  - {metric: exact_match, aggregation: mean, higher_is_better: true, regexes_to_ignore: [","]}
