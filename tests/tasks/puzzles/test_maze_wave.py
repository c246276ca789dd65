import random

from latent_reasoning.tasks.puzzles.maze_wave import wave_marks
from latent_reasoning.tasks.puzzles.mazes import solve_maze


def test_the_wave_and_then_the_path_move_one_cell_in_each_loop():
    maze = "200" + "010" + "003"
    frames = {1: "000001039", 2: "001001339", 4: "531101339", 5: "531501339", 7: "531501779", 99: "531501779"}
    assert {loops: wave_marks(maze, loops) for loops in frames} == frames


def test_the_path_is_the_label_that_a_search_from_the_start_finds():
    rng, solvable = random.Random(0), 0
    for _ in range(60):
        cells = ["2", "3", *rng.choices("01", [3, 1], k=62)]
        maze = "".join(rng.sample(cells, 64))
        marks = zip(maze, wave_marks(maze, 200), strict=True)
        drawn = "".join("4" if cell == "0" and mark in "5678" else cell for cell, mark in marks)
        assert drawn == (solve_maze(maze) or maze)
        solvable += drawn != maze
    assert 30 < solvable < 60
