title: What each part of a held solver is worth
section: Solvers
method: Each run has the network and the ten minutes of `sudoku_diabolical`, and one seed. Cells hold the percentage solved
  of 200 diabolical puzzles, within ±7 points. MDLM has its best sampler.
commands: [latent-reasoning compare examples/recipes/solvers/compare_sudoku_design.yaml]
version: 0.1.0
hardware: one core of an AMD EPYC
tables:
- - [Run, Budget 16, '64', '256']
  - [The full design, '54.0', '83.5', '95.5']
  - [No carried state, '0.0', '0.0', '0.0']
  - ['Trained on noised answers, and not on its own steps', '26.5', '61.0', '91.5']
  - [No flow input, '50.5', '67.0', '67.0']
  - ['MDLM on the same backbone, in greedy entropy order', '31.5', '51.5', '55.0']
findings: The carried state is essential. Without the flow input there is no noise, so every restart repeats the first try.
rank: 3
