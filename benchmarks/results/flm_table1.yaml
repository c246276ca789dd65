title: Every method on 5×5 mazes (the FLM paper's Table 1)
section: Solvers
method: 'Each model gets 2,000 updates of 32 from the same 10,000 mazes, with one seed, and is tested on 1,000 with other
  layouts. Cells are exact matches, in percent. The four denoisers share one grid network of 159,700 parameters. FLM trains
  in 96 seconds. The learning rate is 5e-3, and 1e-2 for SEDD. For FLM, MDLM and SEDD, 2.5e-3, 5e-3 and 1e-2 were compared
  on validation mazes; D3PM was not tuned. CoT (169,216 parameters) cannot use the grid network. It alone has Muon and rotary
  positions, tried on validation mazes, and its updates take 14 minutes. The paper trains its discrete baselines twice as
  long as FLM; here training is equal.


  The paper takes FLM''s likeliest tokens and samples the baselines'' at temperature 1. The second table has FLM''s lead over
  ancestral MDLM, in points, with and without that difference. The third has CoT, which was measured with version 0.2.0.'
commands: ['latent-reasoning compare examples/recipes/solvers/compare_maze5.yaml  # about an hour of one core']
version: 0.1.0
hardware: one core of an AMD EPYC (AVX2, fp32), while other work used the machine
tables:
- - [Model, Sampler, Decoding, N = 1, N = 2, N = 4, N = 8, N = 16, N = 32, N = 64]
  - [FLM, euler, greedy, 92.5 (90.7–94.0), 99.3 (98.6–99.7), 100.0 (99.6–100.0), 100.0 (99.6–100.0), 100.0 (99.6–100.0), 100.0
      (99.6–100.0), 100.0 (99.6–100.0)]
  - [FLM, euler, sampled, 85.0 (82.7–87.1), 98.7 (97.8–99.2), 99.7 (99.1–99.9), 99.7 (99.1–99.9), 99.7 (99.1–99.9), 99.7 (99.1–99.9),
    99.7 (99.1–99.9)]
  - [MDLM, ancestral, greedy, 75.2 (72.4–77.8), 80.9 (78.3–83.2), 86.7 (84.5–88.7), 92.2 (90.4–93.7), 93.7 (92.0–95.0), 95.0
      (93.5–96.2), 95.1 (93.6–96.3)]
  - [MDLM, ancestral, sampled, 57.3 (54.2–60.3), 69.4 (66.5–72.2), 79.3 (76.7–81.7), 86.6 (84.3–88.6), 89.3 (87.2–91.1), 91.1
      (89.2–92.7), 92.6 (90.8–94.1)]
  - [MDLM, remdm, greedy, 75.2 (72.4–77.8), 80.9 (78.3–83.2), 86.9 (84.7–88.9), 92.7 (90.9–94.2), 94.2 (92.6–95.5), 96.2 (94.8–97.2),
    97.1 (95.9–98.0)]
  - [MDLM, remdm, sampled, 57.3 (54.2–60.3), 69.4 (66.5–72.2), 79.5 (76.9–81.9), 87.0 (84.8–88.9), 90.3 (88.3–92.0), 92.6
      (90.8–94.1), 93.8 (92.1–95.1)]
  - [MDLM, entropy, greedy, 75.2 (72.4–77.8), 77.1 (74.4–79.6), 97.6 (96.5–98.4), 100.0 (99.6–100.0), 99.9 (99.4–100.0), 100.0
      (99.6–100.0), 100.0 (99.6–100.0)]
  - [MDLM, entropy, sampled, 57.3 (54.2–60.3), 64.3 (61.3–67.2), 96.4 (95.1–97.4), 99.7 (99.1–99.9), 99.8 (99.3–99.9), 99.9
      (99.4–100.0), 99.9 (99.4–100.0)]
  - [MDLM, confidence, greedy, 77.2 (74.5–79.7), 97.6 (96.5–98.4), 98.8 (97.9–99.3), 99.0 (98.2–99.5), 99.3 (98.6–99.7), 98.7
      (97.8–99.2), 99.1 (98.3–99.5)]
  - [MDLM, confidence, sampled, 64.0 (61.0–66.9), 97.0 (95.7–97.9), 97.7 (96.6–98.5), 97.9 (96.8–98.6), 98.3 (97.3–98.9),
    98.6 (97.7–99.2), 98.3 (97.3–98.9)]
  - [SEDD, ancestral, greedy, 63.2 (60.2–66.1), 68.8 (65.9–71.6), 76.2 (73.5–78.7), 84.4 (82.0–86.5), 88.6 (86.5–90.4), 91.6
      (89.7–93.2), 92.5 (90.7–94.0)]
  - [SEDD, ancestral, sampled, 32.7 (29.9–35.7), 47.6 (44.5–50.7), 61.9 (58.8–64.9), 73.7 (70.9–76.3), 78.1 (75.4–80.6), 81.3
      (78.8–83.6), 84.7 (82.3–86.8)]
  - [SEDD, entropy, greedy, 62.6 (59.6–65.5), 83.9 (81.5–86.0), 98.6 (97.7–99.2), 100.0 (99.6–100.0), 100.0 (99.6–100.0),
    100.0 (99.6–100.0), 100.0 (99.6–100.0)]
  - [SEDD, entropy, sampled, 31.5 (28.7–34.4), 61.2 (58.1–64.2), 90.6 (88.6–92.3), 95.2 (93.7–96.4), 95.4 (93.9–96.5), 96.5
      (95.2–97.5), 96.2 (94.8–97.2)]
  - [SEDD, confidence, greedy, 83.7 (81.3–85.9), 94.8 (93.2–96.0), 96.4 (95.1–97.4), 97.1 (95.9–98.0), 97.3 (96.1–98.1), 97.2
      (96.0–98.1), 97.2 (96.0–98.1)]
  - [SEDD, confidence, sampled, 62.5 (59.5–65.4), 91.2 (89.3–92.8), 92.4 (90.6–93.9), 93.7 (92.0–95.0), 94.8 (93.2–96.0),
    96.0 (94.6–97.0), 95.6 (94.1–96.7)]
  - [D3PM, ancestral, greedy, 72.7 (69.9–75.4), 79.4 (76.8–81.8), 86.1 (83.8–88.1), 92.5 (90.7–94.0), 93.4 (91.7–94.8), 95.4
      (93.9–96.5), 95.1 (93.6–96.3)]
  - [D3PM, ancestral, sampled, 55.1 (52.0–58.2), 66.8 (63.8–69.6), 78.4 (75.7–80.8), 86.9 (84.7–88.9), 89.0 (86.9–90.8), 91.0
      (89.1–92.6), 90.9 (89.0–92.5)]
- - ['', N = 1, N = 2, N = 4]
  - ['MDLM sampled, as in the paper', '35.2', '29.9', '20.7']
  - [MDLM greedy, '17.3', '18.4', '13.3']
  - [Share that survives, 49%, 62%, 64%]
- - [CoT, Evaluations, Greedy, Sampled]
  - [With the moves as its trace, '134', 62.1 (59.1–65.1), 54.8 (51.7–57.9)]
  - [Without a trace, '122', 51.6 (48.5–54.7), 41.2 (38.2–44.3)]
figures: {maze5_accuracy.png: 'Accuracy against network evaluations, with greedy and with sampled decoding'}
findings: 'About half to two thirds of the lead survives. Better samplers close the rest within a few evaluations: the best
  greedy discrete method is 15.6 points behind FLM at two evaluations (SEDD, confidence), 2.4 behind at four (MDLM, confidence)
  and level at nine (entropy order). The task is easy enough for FLM to saturate at four steps, so it cannot separate the
  methods beyond that.


  CoT gains ten points from its trace. It must learn from the flat text which cells are neighbours, so its gap to the denoisers
  is partly their network''s doing.'
