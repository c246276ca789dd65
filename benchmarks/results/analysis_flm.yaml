title: The FLM paper's analyses
section: Analyses
method: Each model has one seed. [The papers and the code](papers.md#the-analyses) has the methods.
commands: [latent-reasoning train examples/recipes/solvers/sudoku40.yaml, 'latent-reasoning analyze retention runs/sudoku40
    --data sudoku40 --output_dir runs/analysis  # also interventions, historical_support', latent-reasoning train examples/recipes/solvers/maze5.yaml,
  latent-reasoning analyze probes runs/maze5 --data maze5 --output_dir runs/probes]
version: 0.1.0
hardware: a CPU
tables:
- - [Measure, Here, The paper]
  - ['Cells with a second candidate at t = 0.8: in the state; in the prediction', 14.9%; 1.8%, 23.8%; 4.9%]
  - ['Wrong cells that recover (±2.8 points): untouched; cut to two candidates; cut to one', 41.4%; 41.4%; 37.5%, '']
  - ['A probe''s F1 at step 4: from the state; from its tokens', 0.88; 0.78, 0.81; 0.59]
  - [Points that history adds to a right candidate's margin, 1.00 (0.65–1.39), '1.63']
  - ['Of those, through attention''s queries; past attention', 0.14; 0.86, 1.11; 0.47]
findings: History raises the margin of wrong candidates too, by 2.1 points.
verdicts: {flm_retention: Held., flm_interventions: 'Held, weakly.', flm_probes: Held., flm_history: Held., flm_pathways: 'Failed:
    most of it goes past attention.'}
