"""The working of a maze, one move in each loop: a wave spreads from the goal, and the path then follows it back."""

from functools import lru_cache

from latent_reasoning.modeling.puzzles.maze_rules import adjacent
from latent_reasoning.modeling.puzzles.maze_text import GOAL, START, WALL, cells_of

UNREACHED, AT_GOAL = 0, 9
ON_PATH = 4  # added to a direction, which is 1 to 4 for down, left, right and up


def wave_marks(maze: str, num_loops: int) -> str:
    """A digit for each cell. One that the wave has reached holds the first direction that leads nearer to the goal."""
    marks = [UNREACHED] * len(cells_of(maze)[0])
    for loop, cell, mark in _changes(maze):
        if loop <= num_loops:
            marks[cell] = mark
    return "".join(map(str, marks))


@lru_cache(maxsize=1024)
def _changes(maze: str) -> list[tuple[int, int, int]]:
    """(loop, cell, mark), in order."""
    cells, columns = cells_of(maze)
    goal, start = cells.index(GOAL), cells.index(START)
    distances, reached = {goal: 0}, [goal]
    onward: dict[int, int] = {}
    for cell in reached:
        for neighbour in adjacent(cell, columns, len(cells)):
            if cells[neighbour] != WALL and neighbour not in distances:
                distances[neighbour] = distances[cell] + 1
                reached.append(neighbour)
            elif distances.get(neighbour) == distances[cell] - 1:
                onward.setdefault(cell, neighbour)
    directions = {cell: [columns, -1, 1, -columns].index(following - cell) + 1 for cell, following in onward.items()}
    changes = [(distances[cell], cell, directions.get(cell, AT_GOAL)) for cell in reached]
    cell = start
    while cell in onward:
        changes.append((2 * distances[start] - distances[cell], cell, directions[cell] + ON_PATH))
        cell = onward[cell]
    return changes
