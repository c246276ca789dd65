title: '`word_problems` on SVAMP'
section: Thought models
method: SVAMP (Patel et al.) varies such problems to defeat shallow cues, and often adds a number that is not needed. The
  model has seen none of it. The twins were not run on it.
commands: [latent-reasoning eval word_problems --data svamp.jsonl --batch_size 32 --num_flow_steps 24]
version: 0.2.0
hardware: 1 thread(s) of Intel Xeon 2.00GHz, with torch 2.13.0+cpu
tables:
- - ['Of 1,000 problems', 'Accuracy, %']
  - ['`word_problems`', 11.3 (9.5–13.4)]
  - [Always the commonest answer, '7.7']
findings: What it learned from a thousand MAWPS problems hardly carries over.
