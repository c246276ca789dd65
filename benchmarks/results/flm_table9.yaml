title: Capacity (the FLM paper's Table 9)
section: Solvers
method: Grid networks of one, two and four layers get 700 updates on 5×5 mazes, with one seed. Cells are exact matches of
  300, in percent, with greedy tokens.
commands: [latent-reasoning compare examples/recipes/solvers/compare_capacity.yaml]
version: 0.1.0
hardware: one core of an AMD EPYC
tables:
- - [Model, Parameters, N = 4, N = 16]
  - [FLM-1, '49,620', 3.0 (1.6–5.6), 7.3 (4.9–10.9)]
  - [MDLM-1, '49,620', 1.7 (0.7–3.8), 8.7 (6.0–12.4)]
  - [FLM-2, '71,636', 20.7 (16.5–25.6), 30.7 (25.7–36.1)]
  - [MDLM-2, '71,636', 10.0 (7.1–13.9), 28.7 (23.8–34.0)]
  - [FLM-4, '115,668', 70.3 (64.9–75.2), 81.7 (76.9–85.6)]
  - [MDLM-4, '115,668', 29.0 (24.2–34.4), 50.7 (45.0–56.3)]
rank: 4
verdicts: {flm_capacity: 'Cannot be told: FLM leads at four layers, but the models are barely trained.'}
