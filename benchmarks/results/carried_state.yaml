title: What each part of the small solvers is worth
section: Solvers
method: 'Each run has the same network, learning rate and 9,000 updates of 16, which take ten minutes; the full design is
  `sudoku_diabolical`. Cells hold the percentage solved of the first 200 diabolical test puzzles, with one training seed and
  intervals of up to ±7 points. Entropy order was MDLM''s best of four samplers, greedy or sampled, on 100 validation puzzles
  at 64 steps: 52%, against at most 6% for the others. MDLM carries no state.'
commands: [latent-reasoning compare examples/recipes/solvers/compare_sudoku_design.yaml]
version: 0.1.0
hardware: one core of an AMD EPYC (AVX2, fp32)
tables:
- - [Run, Budget 16, '64', '256']
  - [The full design, '54.0', '83.5', '95.5']
  - [No carried state, '0.0', '0.0', '0.0']
  - ['No training on its own rollouts: two steps on noised answers, which is plain self-conditioning', '26.5', '61.0', '91.5']
  - [No flow input, '50.5', '67.0', '67.0']
  - ['MDLM on the same backbone, in greedy entropy order', '31.5', '51.5', '55.0']
findings: 'The carried state is essential, and training on rollouts mostly saves evaluations. The flow input is the model''s
  only source of noise: without it every restart repeats the first try, so that row does not separate the noise from the prediction
  that is fed back.'
