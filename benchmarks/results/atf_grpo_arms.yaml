title: What each term of GRPO is worth
section: Thought models
method: Each arm trains `arithmetic_undertrained` for ten minutes, with settings that were tuned for joint training, and guidance
  chosen on validation problems. Cells hold the mean of three seeds and their range, in percent of 500 test problems.
commands: [python benchmarks/atf_grpo.py runs/grpo]
version: 0.1.0
hardware: one core of an AMD EPYC
tables:
- - [Arm, Updates, pass@1]
  - [The start, '0', '67.3']
  - [Answer-only (λ_z = 0), '1,506', 58.9 (53.7–65.0)]
  - [Latent-only (λ_y = 0), '1,067', 85.6 (84.4–87.5)]
  - [Joint, '1,083', 86.0 (84.7–87.1)]
  - [More supervised training, '11,311', 100.0 (99.9–100.0)]
findings: The gain comes from the term on thoughts, since the last thought already holds the one-digit answer. Where worked
  solutions exist, more supervised training is far better. A learning rate of 3e-4, with guided rollouts or a wide window,
  lost up to 40 points.
rank: 3
verdicts: {atf_rl: 'Held on `arithmetic`, but supervised training gains more.'}
