"""The configuration that all sequence solvers share."""

from typing import Any

from latent_reasoning.modeling.core.options import Count, Flag, Share, check_fields
from latent_reasoning.modeling.core.portable import PortableConfig
from latent_reasoning.modeling.puzzles.puzzle import Layout, Puzzle
from latent_reasoning.modeling.puzzles.puzzle_rules import RULES, find_puzzle
from latent_reasoning.modeling.solvers.solver_tokenizer import EOS_ID, PAD_ID, PAPER_CHARACTERS, list_tokens


class SolverConfig(PortableConfig):
    """The defaults are the FLM paper's Maze10 model of Table 1 (59.11M parameters).

    Args:
        backbone: "sequence", the paper's Transformer; "grid", which needs square boards; or "geometric", a network
            made from the `task`'s `groups` or `geometry`, which runs its layers `num_loops` times in each evaluation.
            Or a module class of your own, built from the config, whose
            `forward(input_ids, attention_mask, state, t)` returns logits.
        hidden_size, num_hidden_layers, num_attention_heads, dropout: The network's shape and dropout. The geometric
            backbone reads only the first two.
        max_position_embeddings: Room for the input, any trace and the answer on the sequence backbone, in
            characters whatever the `patch_size`.
        rotary: Whether the sequence backbone also has rotary positions, by which a token finds its neighbours.
        patch_size: How many characters share a position of the sequence backbone, such as a number and its sign. A
            prompt's patches are counted off from `[SEP]`, and an answer's from its start. CoT writes single tokens.
        num_loops: How often the geometric backbone runs its layers in one evaluation.
        num_training_loops: Fewer loops for training. With a carried state, that only cuts the same computation
            into shorter pieces, which are far easier to learn from.
        task: The `Puzzle` that reads inputs and checks answers: "maze", "sudoku", "maze_hard", "countdown" or a
            subclass of your own. None is for plain strings.
        group_kinds: The keys of the task's `groups`, each of which gets its own weights. A recipe finds them.
        lay_out: Whether the geometric backbone has a maze moved onto its lattice of cells, and takes solid wall for
            the edge of the board. False in checkpoints of version 0.1, which read a square maze as it is.
        characters: The vocabulary after the five special tokens. `vocab_size` follows from it.
        answer_length: Tokens in an answer, with `[EOS]`. None means as many as the prompt has, and the trainer
            replaces it with the length that it finds in the data, unless the model takes puzzles of any size.
        trained_sizes: The `size_name` of each puzzle that it was trained on. It refuses others, unless this is None.
        default_num_steps, default_sampler, default_do_sample: What `generate` uses unless told otherwise.
            None stands for the paper's choice for the method.
    """

    parts = {"task": RULES, "backbone": dict.fromkeys(["sequence", "grid", "geometric"])}

    hidden_size: Count = 768
    num_hidden_layers: Count = 8
    num_attention_heads: Count = 8
    max_position_embeddings: Count = 1024
    dropout: Share = 0.1
    backbone: str = "sequence"
    task: str | None = None
    characters: str = PAPER_CHARACTERS
    vocab_size: int = 0
    answer_length: Count | None = None
    trained_sizes: list[str] | None = None
    default_num_steps: int = 16
    default_sampler: str | None = None
    default_do_sample: bool | None = None
    pad_token_id: int = PAD_ID
    eos_token_id: int = EOS_ID
    num_loops: Count = 1
    num_training_loops: Count | None = None
    lay_out: Flag = True
    rotary: Flag = False
    patch_size: Count = 1
    group_kinds: list[str] | None = None

    carry_state = False  # an option of the FLM alone

    def __post_init__(self, **kwargs: Any) -> None:
        check_fields(self)
        if self.backbone in ("sequence", "grid") and self.hidden_size % self.num_attention_heads:
            raise ValueError(
                f"`hidden_size` ({self.hidden_size}) must be a multiple of `num_attention_heads` "
                f"({self.num_attention_heads})."
            )
        if self.rotary and (self.backbone != "sequence" or self.hidden_size // self.num_attention_heads % 2):
            raise ValueError("`rotary` needs the `sequence` backbone, and attention heads of an even size.")
        if self.patch_size > 1 and self.backbone != "sequence":
            raise ValueError("`patch_size` needs the `sequence` backbone.")
        if self.backbone == "geometric" and self.task is None:
            raise ValueError("The `geometric` backbone needs a `task`. For boards of your own, use `grid`.")
        if self.num_training_loops and not self.carry_state:
            raise ValueError("`num_training_loops` needs `carry_state`, which joins the short pieces.")
        if self.backbone != "geometric" and (self.num_loops > 1 or self.num_training_loops):
            raise ValueError("Only the `geometric` backbone has loops.")
        if not isinstance(self.characters, str) or len(set(self.characters)) < len(self.characters):
            raise ValueError(f"`characters` must be a string without repeats, got {self.characters!r}.")
        size = len(list_tokens(self.characters))
        if self.vocab_size not in (0, size):
            raise ValueError(f"`vocab_size` follows from `characters`, which make it {size}, not {self.vocab_size}.")
        self.vocab_size = size
        super().__post_init__(**kwargs)

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        return super().from_dict({"lay_out": False, **config_dict}, **kwargs)

    @property
    def puzzle(self) -> Puzzle | None:
        return find_puzzle(self.part("task"))

    @property
    def geometry(self) -> str | None:
        return self.puzzle.geometry if self.puzzle else None

    @property
    def has_groups(self) -> bool:
        """Whether the network is made from the puzzle's `groups`."""
        return self.backbone == "geometric" and bool(self.puzzle and self.puzzle.defines("groups"))

    @property
    def needs_squares(self) -> bool:
        return self.backbone in ("grid", "geometric") and not self.has_groups

    @property
    def has_boards(self) -> bool:
        """Whether an answer is its input filled in, and so exactly as long."""
        return self.needs_squares or bool(self.puzzle and self.puzzle.fills_in)

    @property
    def takes_any_size(self) -> bool:
        """Whether training leaves `answer_length` open."""
        return self.has_groups or (self.backbone == "geometric" and self.geometry in ("lattice", "pixels"))

    def layout_of(self, puzzle: str, side: int = 0) -> Layout | None:
        """None if this model reads the parsed puzzle as it is."""
        return self.puzzle.lay_out(puzzle, self.takes_any_size and self.lay_out, side) if self.puzzle else None
