title: 'The ATF paper''s tables, on `routes`'
section: Thought models
method: >-
  A rationale is a depth-first search of about 300 tokens. All models go on from one backbone of 1.3M parameters, which
  has learned to search in text (1.27 PFLOP, and 61% right), and train on the same 100,000 maps. The FLOPs are those
  after that start, with the codec's. The models at 8:1 share one codec. A thought has 16 dimensions, and 32 from 32:1 on.
  Coconut, CODI and CoLaR have the best of three
  rates, 1e-2 each; the others have 3e-3, untuned. Text is greedy, and no test map occurs in training under any
  renaming. The bundled `routes` is ATF's first seed. Except for Table 4, the tables were scored without the rule that
  keeps `<latent>` out of an answer. With it, and on a CPU, the bundled model scores 96.9%, or 0.3% without its thoughts and 1.1% with swapped ones.
  The runs trained side by side, each in a process of its own. The
  Gaussian head's other two seeds have not been run. The 4:1 model trained on one CPU core, on 24,000 maps and for a
  sixth of the recipe's rows, and was tested on 500 maps. The guidance at 16:1 is the best of 1, 1.5, 2, 3 and 4 on 192
  validation maps, and its swapped thoughts were tested on 300. An interval is over the maps, and leaves out the spread
  between seeds. Table 8 counts whole lines, where the paper counts tokens. The fifth table's models go on from the
  backbone and the codec of the bundled `routes`, so each has had all of ATF's training before its own. That backbone
  was trained with a flow head, which may favour the new one. The last table's models go on from the fifth's text twin,
  for six epochs of 8,000 maps, with a rate that is constant until the last epoch. ATF has 3e-3 there, and the others 5e-3
  unless a row says otherwise. Only ATF relearns a task that this backbone once knew. The commands do not give the text twin's counts of single
  decisions, the cost of the random choices, or its run on chosen rows: those come from scripts that are not kept.
commands:
- latent-reasoning train examples/recipes/routes_small.yaml
- latent-reasoning train examples/recipes/routes_start.yaml
- latent-reasoning compare examples/recipes/compare_routes_rates.yaml
- latent-reasoning compare examples/recipes/compare_routes.yaml
- latent-reasoning train examples/recipes/routes.yaml --output_dir runs/routes_4 --seed 0 --max_rows 24000 --max_thoughts 256 --max_steps 1000 --per_device_train_batch_size 48 --crvae.chunk_size 4 --crvae.initial_registers_per_chunk 2 --crvae.max_steps 300 --crvae.per_device_train_batch_size 32
- 'latent-reasoning eval routes --data routes --limit 250 --num_samples 16 --batch_size 250 --thought_guidance 2  # Table 4'
- 'latent-reasoning eval routes --data routes --batch_size 250 --output_dir runs/margins --sweep stop_margin -16 -12 -8 0 8 12 16  # Figure 3'
- latent-reasoning compare examples/recipes/routes_rivals.yaml
version: 0.2.0
hardware: one H100, in bfloat16, with torch 2.11; for 4:1, the guided 16:1, Table 4, Figure 3 and the last two tables, a CPU
tables:
- - ['Tables 1 and 3: 1,000 maps', 'A right route, %', By seed, Thoughts swapped, Thinking steps, PFLOP]
  - [ATF at 8:1, 95.1 (93.5–96.2), '96.7, 92.4, 96.1', '1.1', '39.2', '0.64']
  - [ATF after 40 updates of GRPO, 95.6 (94.2–96.7), '96.8, 93.7, 96.4', '1.9', '39.0', '0.67']
  - [ATF without its thoughts, 0.7 (0.4–1.5), '0.0, 0.0, 2.2', '', '0', '0.64']
  - [MSE head, 45.9 (42.8–49.0), '43.5, 49.1, 45.1', '2.7', '61.1', '0.55']
  - [Gaussian head, 34.9 (32.0–37.9), '', '6.7', '65.9', '0.55']
  - [Text twin, 69.2 (66.3–72.0), '68.6, 68.8, 70.3', '', '296.8', '0.67']
  - ['Text twin, cut at ATF''s budget of 128', 11.0 (9.2–13.1), '11.3, 10.5, 11.1', '', '125.2', '0.67']
  - [Twin that writes the route alone, 59.2 (56.1–62.2), '58.5, 60.8, 58.2', '', '0', '0.64']
  - [Coconut, 68.1 (65.1–70.9), '', '67.7', '6', '0.66']
  - [CODI, 57.3 (54.2–60.3), '', '57.1', '6', '0.86']
  - [CoLaR at 8:1, 32.0 (29.2–35.0), '', '5.9', '89.6', '0.81']
- - ['Table 8: one seed', 'Lines decoded exactly, %', 'A right route, %', Thoughts swapped, Thoughts, PFLOP,
    'Validation after each quarter, %']
  - ['4:1, a short run', '100.0', 20.8 (17.5–24.6), '', '151.4', '0.13', '18, 21, 25, 15']
  - ['8:1', '99.5', 96.7 (95.4–97.6), '1.1', '38.2', '0.64', '40, 86, 95, 95']
  - ['16:1', '98.0', 68.8 (65.9–71.6), '8.7', '24.1', '0.56', '26, 35, 49, 67']
  - ['16:1, with a guidance of 3', '98.0', 79.2 (76.6–81.6), '5.7', '22.7', '0.56', '']
  - ['32:1', '66.4', 21.8 (19.4–24.5), '5.1', '12.5', '0.56', '17, 20, 19, 22']
  - ['64:1', '0.3', 51.1 (48.0–54.2), '47.7', '5.0', '0.40', '39, 45, 46, 50']
  - ['128:1', '0.1', 53.0 (49.9–56.1), '49.9', '2.8', '0.38', '39, 45, 49, 52']
- - ['Tables 2 and 11: 200 maps, 100 samples', pass@1, pass@4, pass@16, pass@100, Vote]
  - [Flow head, 96.7 (93.2–98.4), '100.0', '100.0', '100.0', '100.0']
  - [Gaussian head, 34.4 (28.1–41.2), '72.1', '93.1', '99.5', '76.5']
- - ['Table 4: guidance, on 250 maps with 16 samples', '0.5', '1', '1.5', '2', '4']
  - ['pass@1, %', 56.1 (49.9–62.1), 96.9 (93.9–98.4), 97.7 (95.0–98.9), 97.6 (94.8–98.9), 94.6 (91.0–96.8)]
  - ['pass@16, %', '100.0', '100.0', '100.0', '100.0', '100.0']
  - [Diversity, '0.730', '0.586', '0.565', '0.546', '0.481']
- - ['From ATF''s trained backbone: 1,000 maps', 'A right route, %', By seed, Thoughts swapped, Further PFLOP,
    'Validation after each quarter, %']
  - [A new flow head, 86.1 (83.8–88.1), '85.9, 86.4, 86.0', 1.7 (1.0–2.7), '0.05', '41, 67, 77, 86']
  - [A new Gaussian head, 41.1 (38.1–44.2), '40.8, 43.8, 38.8', 5.1 (3.9–6.7), '0.04', '26, 32, 35, 44']
  - [Text twin, 62.6 (59.6–65.5), '', '', '0.16', '']
  - [Twin that writes the route alone, 49.2 (46.1–52.3), '', '', '0.03', '29, 32, 42, 47']
- - ['From that text twin, on few maps: 1,000 test maps, one seed', 'A right route, %', Thoughts swapped, Further PFLOP,
    'Validation after each epoch, %', Epoch of the least validation loss]
  - [ATF, 85.6 (83.3–87.6), 2.8 (1.9–4.0), '0.07', '19, 36, 44, 58, 67, 90', '6']
  - [Coconut, 35.7 (32.8–38.7), 35.6 (32.7–38.6), '0.06', '22, 24, 25, 34, 32, 34', '3']
  - ['Coconut at 1.5e-3, with longer stages', 37.0 (34.1–40.0), 37.2 (34.3–40.2), '0.08', '0, 26, 35, 36, 29, 32', '4, in its last stage']
  - [CODI, 37.8 (34.8–40.8), 37.8 (34.8–40.8), '0.21', '25, 26, 29, 33, 28, 33', '3']
  - [CoLaR, 25.9 (23.3–28.7), 9.0 (7.4–10.9), '0.08', '14, 9, 18, 19, 17, 26', '6']
  - [CoLaR at 1.5e-3, 13.8 (11.8–16.1), 8.6 (7.0–10.5), '0.08', '18, 14, 14, 12, 13, 15', '6']
figures: {routes_margins.png: 'Figure 3: accuracy and the number of thoughts against the stop margin'}
findings: >-
  **The chain works at 8:1, and at 32:1 it does not.** At 16:1 it needs guidance to be well ahead of the twin without
  thoughts, and validation was still rising steeply. At 32:1
  the answer is right for 98% of maps given the true thoughts, so the head is at fault: its loss ended at 0.19 and was
  falling, against 0.09 at 8:1. Sampling does not mend that. On validation, 21% became at most 25% with guidance, 21%
  with 24 flow steps, and 26% with half the noise. The run at 4:1 is too short to compare with the others. At 64:1 and 128:1 the codec had only 600
  updates and learned little beyond the stock phrases, and the model answers as if it had no thoughts. The MSE head
  draws no noise, so its pass@16 is its pass@1, and 54 points below the flow head's.


  **The text twin has stalled, so ATF's lead says only that it learned this search sooner.** The twin's validation loss
  moved from 0.0208 to 0.0202 in the second half of its run, and a rate of 1e-2 was worse halfway. In 69% of its first
  seed's searches there is a false step, though many still end in a right route. The fifth table's text twin stalls too,
  with validation losses of 0.026, 0.025, 0.024 and 0.022, where the search's random choices alone cost 0.014. It has not
  learned to check whether a town was visited. Given the true search so far on 150 validation maps, it names a right
  next town at least 99.8% of the time. But on each of 73 arrivals in a town whose roads all lead to visited ones, it
  goes on where it should turn back. From its 1,000th update, 700 more on training rows chosen for many such arrivals
  did not teach the check: it then turned back on two thirds of them, and also on a quarter of the arrivals that had a new town ahead.
  The twin without thoughts overfits: it had 62 to 65% on validation after three quarters of its run. Coconut and CODI
  make no use of their thoughts here, and were still rising (66 to 68% and 48 to 55% in their last 200 updates).
  CoLaR's validation fell from 46% to 27% in its last third.


  **Trained until they overfit, Coconut and CODI still make no use of their thoughts.** On 8,000 maps their accuracy is
  level from the fourth epoch, and another problem's thoughts serve them as well as their own. They end below their
  scores on 100,000 maps, so this is no ceiling on what more data would teach them. CoLaR does use its thoughts. Its
  accuracy was level at a constant rate, but its loss was still falling.
rank: 0
verdicts:
  atf_thoughts_work: Held on `routes`, for every seed.
  atf_beats_regression: Held on `routes`, by 49 and 60 points.
  atf_beats_short_text: Held on `routes`, for every seed.
  atf_near_text: 'Cannot be told: ATF solves 95% of `routes` in an eighth of the steps, but its text twin stalled at 69%.'
  atf_rl: 'Cannot be told on `routes`: half a point, from a start of 95%.'
  atf_coverage: Held on `routes`, where 16 samples of one seed's model solve all of 200 maps, though 100 samples of a Gaussian head solve nearly as many.
  atf_beats_baselines: 'Cannot be told: ATF leads by 27 points or more on `routes` at about equal FLOPs, but the rivals have one seed and the highest rate that was tried. Two were still rising, and one had begun to fall. On fewer maps they level far below ATF, from a start that favours it.'
  atf_guidance: 'Held on `routes`: at 8:1 diversity falls, though pass@16 does not, and the gain is within the interval. At 16:1 it is ten points.'
  atf_more_thoughts: 'Cannot be told on `routes`: stopping early hurts, and no margin added more than two thoughts.'
  atf_compression: 'Failed on `routes` at this budget: 97% at 8:1, 69% at 16:1 (79% with guidance), and 22% at 32:1. The codecs at 64:1 and 128:1 were trained too little to tell.'
