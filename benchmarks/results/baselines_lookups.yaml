title: The baselines on dependent lookups
section: Thought models
method: A two-layer GPT-2 follows a row of ten digits for two or four steps. Each method's rate was chosen of three on validation
  problems. There is one seed, and 500 test problems.
commands: [python examples/make_lookup_table.py runs/lookups, latent-reasoning compare examples/recipes/compare_four_lookups.yaml,
  latent-reasoning compare examples/recipes/compare_two_lookups.yaml]
version: 0.2.0
hardware: 1 thread(s) of Intel Xeon 2.00GHz, with torch 2.13.0+cpu
tables:
- - [Lookups, Model, 'Accuracy, %', Thoughts swapped, Training FLOPs]
  - ['4', text\_cot, 100.0 (99.2–100.0), '', '8.2e+10']
  - ['4', no\_thoughts, 18.6 (15.4–22.2), '', '3.5e+11']
  - ['4', coconut, 100.0 (99.2–100.0), '9.2', '3.3e+11']
  - ['4', icot, 10.2 (7.8–13.2), '', '2.9e+11']
  - ['4', colar, 100.0 (99.2–100.0), '9.0', '3.4e+11']
  - ['2', no\_thoughts, 22.8 (19.3–26.7), '', '2.9e+11']
  - ['2', codi, 100.0 (99.2–100.0), '10.8', '2.9e+11']
findings: 'Coconut, CoLaR and CODI learn through their thoughts, but the rate matters: Coconut fails at one of the three,
  and CODI at two.'
rank: 4
