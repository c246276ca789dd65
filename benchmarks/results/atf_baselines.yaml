title: ATF's head beside its baselines, on `arithmetic`
section: Thought models
method: The task has seven valid workings and ten answers. Each model has the same backbone and 1,500 updates, at a rate that
  was chosen for the flow head, which is Eq. 4's. Each gives 16 samples, with text at temperature 0.7, for 200 test problems.
  Cells hold the mean of three seeds and their range, in percent. The text model gets each step with its operand before its
  result, without which it stays at chance.
commands: [python benchmarks/atf_baselines.py runs/baselines]
version: 0.1.0
hardware: one core of an AMD EPYC
tables:
- - [Model, pass@1, pass@16, Thinking length]
  - [Flow head, 99.2 (99.1–99.5), 100.0 (100.0–100.0), '8.0']
  - [Gaussian head, 62.6 (57.4–67.2), 100.0 (100.0–100.0), '8.0']
  - [MSE head, 45.5 (22.0–69.0), 45.5 (22.0–69.0), '8.0']
  - [Text CoT, 100.0 (100.0–100.0), 100.0 (100.0–100.0), '25.1']
  - ['Text CoT, at most 8 tokens', 5.6 (0.0–10.8), 29.2 (0.0–54.5), '8.0']
  - [Trained without thoughts, 10.8 (10.7–10.9), 86.0 (85.0–88.0), '0.0']
  - ['Flow, swapped thoughts', 6.5 (6.5–6.5), 7.3 (7.0–7.5), '8.0']
rank: 1
verdicts: {atf_thoughts_work: Held on `arithmetic`., atf_beats_regression: 'Held on `arithmetic`, for every seed.', atf_beats_short_text: Held
    on `arithmetic`., atf_coverage: 'Held on `arithmetic`, though a Gaussian covers as many.'}
