# Every method on a task of one's own. First: python examples/make_sorting_table.py runs/sorting
recipe: sorting.yaml
output_dir: runs/compare_sorting
runs:
  FLM: {method: flm}
  MDLM: {method: mdlm}
  SEDD: {method: sedd}
  D3PM: {method: d3pm}
  CoT: {method: cot}
evaluation:
  data: [runs/sorting/test.csv]
  num_steps: [16]
  samplers: [euler, ancestral, autoregressive]
  num_timed: 0
