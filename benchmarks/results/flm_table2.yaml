title: Four processes on hard Sudokus (the FLM paper's Table 2)
section: Solvers
method: 'Each process trains the same Sudoku network (50,752 parameters, not the paper''s Transformer) for 2,000 updates of
  64 on 30,000 puzzles of the hard lists: about four minutes, one seed, one untuned learning rate. The tests are a sample
  of 500 from Sudoku-Extreme and 500 held-out diabolical puzzles (intervals up to ±4 points). A cell is the percentage solved
  with greedy/sampled tokens. N steps take N evaluations with `euler`, 2N with `confidence` and N + 1 otherwise.'
commands: ['latent-reasoning compare examples/recipes/solvers/compare_paper_sudoku.yaml --evaluation.data extreme_sample_test.csv
    diabolical_test.csv  # measured as one train and eval for each process']
version: 0.2.0
hardware: a share of an H100, in bfloat16
tables:
- - [Extreme sample, N=1, N=2, N=4, N=16, N=64]
  - ['FLM, euler', 2/2, 7/4, 10/10, 11/11, 12/12]
  - ['MDLM, ancestral', 3/2, 3/2, 5/3, 11/8, 16/12]
  - ['MDLM, remdm', 3/2, 3/2, 5/3, 11/8, 16/12]
  - ['MDLM, entropy', 3/2, 8/6, 17/13, 24/21, 27/25]
  - ['MDLM, confidence', 9/6, 14/12, 15/14, 20/17, 23/21]
  - ['SEDD, ancestral', 3/2, 4/2, 6/3, 12/8, 17/12]
  - ['SEDD, entropy', 3/2, 9/4, 18/13, 26/23, 29/26]
  - ['SEDD, confidence', 10/6, 14/11, 16/12, 19/15, 23/17]
  - ['D3PM, ancestral', 3/2, 3/2, 6/3, 12/8, 18/11]
- - [Diabolical, N=1, N=2, N=4, N=16, N=64]
  - ['FLM, euler', 1/0, 15/10, 27/26, 30/30, 30/30]
  - ['MDLM, ancestral', 1/0, 4/0, 8/3, 31/25, 44/32]
  - ['MDLM, remdm', 1/0, 4/0, 8/3, 32/25, 44/32]
  - ['MDLM, entropy', 1/0, 7/2, 32/21, 62/56, 72/69]
  - ['MDLM, confidence', 7/2, 32/25, 37/31, 51/43, 57/50]
  - ['SEDD, ancestral', 1/0, 2/0, 6/2, 30/19, 42/27]
  - ['SEDD, entropy', 1/0, 7/1, 36/17, 63/49, 71/64]
  - ['SEDD, confidence', 7/3, 32/25, 35/28, 53/41, 55/47]
  - ['D3PM, ancestral', 1/0, 3/0, 9/1, 31/22, 44/29]
figures: {flm_table2.png: 'Accuracy against network evaluations, with greedy and with sampled tokens'}
findings: At one step FLM has no lead. At two and four it beats ancestral sampling. With two evaluations it also beats `confidence`
  on the diabolical puzzles (15% against 7%), but not on the Extreme sample, and with four it is behind on both. It gains
  little after four steps, while the entropy order goes on to more than twice its accuracy. The paper's FLM levels off too.
verdicts: {flm_few_steps_sudoku: 'Failed: FLM beats ancestral sampling at two to four steps, but on the Extreme sample the
    best masked sampler is level or ahead at every budget.'}
