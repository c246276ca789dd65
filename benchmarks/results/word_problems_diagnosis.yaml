title: The stages of `word_problems`
section: Thought models
method: On the validation problems.
commands: [latent-reasoning diagnose word_problems --data runs/mawps/validation.jsonl --batch_size 36 --num_flow_steps 24]
version: 0.2.0
hardware: 1 thread(s) of Intel Xeon 2.00GHz, with torch 2.13.0+cpu
tables:
- - [Check, Of 108 problems]
  - ['Codec: steps returned exactly, from means', 99.4%]
  - ['Codec: the same from samples', 99.4%]
  - ['Codec: the same with another row''s registers', 0.0%]
  - ['Answer: accuracy given the gold thoughts', 99.1%]
  - ['Head: next chunks decoded exactly, given gold history', 91.2%]
  - ['Head: accuracy when stopped at the true count', 79.6%]
  - ['Stop: free runs that end at the true count', 96.3%]
  - [Free-running accuracy, 79.6%]
  - [Accuracy with no thoughts, 0.0%]
  - [Accuracy with another problem's thoughts, 0.9%]
  - [Always the commonest answer, 7.4%]
