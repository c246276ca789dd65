title: Guidance and the stop margin
section: Thought models
method: This is one flow model of the table above, on the same problems. Its pass@16 is 100 at every guidance, so the task
  cannot show a loss of coverage.
commands: [latent-reasoning eval runs/baselines/flow-1 --data arithmetic --limit 200 --num_samples 16 --sweep thought_guidance
    0.5 0.75 1 2.5 5 --output_dir runs/guidance, latent-reasoning eval runs/baselines/flow-1 --data arithmetic --limit 200
    --num_samples 4 --sweep stop_margin -24 -16 -8 0 4 8 12 16 --output_dir runs/margin]
version: 0.1.0
hardware: one core of an AMD EPYC
tables:
- - [Change, 'pass@1, %', Diversity]
  - ['None: guidance 1, and 8 thoughts', '99.1', '0.85']
  - [Guidance 5, '99.9', '0.77']
  - [A stop margin that gives 10.8 thoughts, '28', '']
rank: 2
verdicts: {atf_guidance: Held on `arithmetic`., atf_more_thoughts: Failed on `arithmetic`.}
