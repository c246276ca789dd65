title: Four processes on mazes (the FLM paper's Table 1)
section: Solvers
method: 'Each process trains the same convolutional network (233,630 parameters, not the paper''s Transformer) for 1,000 updates
  of 128 on Maze10: about two minutes, one seed, one untuned learning rate. The paper trains its baselines twice as long as
  FLM. Each set has 1,000 test mazes (intervals up to ±3 points), and Maze15 is not trained on. A cell is the percentage solved
  with greedy/sampled tokens. N steps take N evaluations with `euler`, 2N with `confidence` and N + 1 otherwise. A dash was
  not run.'
commands: ['latent-reasoning compare examples/recipes/solvers/compare_paper_maze10.yaml  # measured as one train and eval
    for each process']
version: 0.2.0
hardware: a share of an H100, in bfloat16
tables:
- - [Maze10, N=1, N=2, N=4, N=16, N=64]
  - ['FLM, euler', 89/66, 99/98, 100/99, 100/99, 100/99]
  - ['MDLM, ancestral', 13/2, 17/4, 20/8, 26/18, 29/24]
  - ['MDLM, remdm', 13/2, 17/4, 20/9, 26/18, 31/25]
  - ['MDLM, entropy', 13/2, 14/13, 18/17, 19/18, 20/20]
  - ['MDLM, confidence', 15/13, 19/19, 23/22, 25/26, 31/31]
  - ['SEDD, ancestral', 18/0, 18/0, 20/1, 34/15, 48/28]
  - ['SEDD, entropy', 18/0, 10/5, 31/22, 90/74, 96/80]
  - ['SEDD, confidence', 10/5, 35/27, 69/56, 94/71, 90/68]
  - ['D3PM, ancestral', 22/1, 25/4, 29/11, 42/27, 53/41]
- - [Maze15, N=1, N=2, N=4, N=16, N=64]
  - ['FLM, euler', 34/15, 74/71, 81/80, 82/81, 82/81]
  - ['MDLM, ancestral', 2/0, 2/0, 3/1, 6/3, 8/8]
  - ['MDLM, remdm', 2/0, 2/0, 3/1, 6/4, 8/8]
  - ['MDLM, entropy', 2/0, 6/6, 8/7, 8/8, 8/–]
  - ['MDLM, confidence', 6/5, 8/8, 9/10, 12/11, –/–]
  - ['SEDD, ancestral', 2/0, 2/0, 3/0, 4/0, 8/1]
  - ['SEDD, entropy', 2/0, 1/0, 3/1, 38/24, 88/60]
  - ['SEDD, confidence', 1/0, 4/2, 9/4, 46/33, 45/27]
  - ['D3PM, ancestral', 1/0, 1/0, 1/0, 4/1, 9/6]
figures: {flm_table1.png: 'Accuracy against network evaluations, with greedy and with sampled tokens'}
findings: 'FLM leads every sampler up to 16 steps, and greedy tokens do not close the gap. Only SEDD in entropy order overtakes
  it, on Maze15 at 64 steps. Do not trust the size of the lead: the masked models'' losses stalled or rose after 500 updates,
  and MDLM and D3PM lie up to 23 points apart although this network, which never predicts the mask, gives them almost the
  same loss.'
verdicts: {flm_few_steps_maze: 'Held: at equal training, one step solves 89% of Maze10 against at most 22%, though the baselines
    are untuned and trained unsteadily.'}
