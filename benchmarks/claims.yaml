# What the two papers claim. A result's `verdicts` name these keys.
atf_thoughts_work: ATF's answers depend on its thoughts (Table 1).
atf_beats_regression: A flow head beats regression and a single Gaussian (Tables 1, 3).
atf_beats_short_text: ATF beats text reasoning at a short budget (Table 1).
atf_near_text: A few thoughts come near the accuracy of long text reasoning (Table 1).
atf_rl: Reinforcement learning improves ATF (Table 1).
atf_coverage: Sampled thoughts cover more problems (Tables 2, 11).
atf_beats_baselines: ATF beats other latent methods (Tables 2, 3).
atf_guidance: Guidance raises accuracy and lowers diversity (Table 4).
atf_more_thoughts: More thoughts at test time help (Figure 3).
atf_modes: Next thoughts have several modes, which regression averages (Figure 4).
atf_compression: Stronger compression keeps the accuracy (Table 8).
atf_latency: ATF answers several times sooner than text reasoning (Table 9).
flm_few_steps_maze: FLM beats discrete diffusion at few steps on mazes (Table 1).
flm_few_steps_sudoku: It does so on hard Sudokus (Table 2).
flm_capacity: FLM reaches an accuracy with a smaller model (Table 9).
flm_retention: FLM's state keeps candidates that its prediction has dropped (Figure 3).
flm_interventions: Removing those candidates hurts (Figure 4).
flm_probes: The state shows the solution before its tokens do (Table 3).
flm_history: Earlier predictions support a candidate in the next (Table 7).
flm_pathways: That support passes mostly through attention (Table 8).
flm_latency: FLM's fewer steps also take less time (Table 10).
