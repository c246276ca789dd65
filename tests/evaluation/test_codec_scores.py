import pytest

from latent_reasoning.evaluation.codec_scores import share_in_place

END = 0


@pytest.mark.parametrize(
    ("decoded", "right"),
    [
        ([1, 2, 3, END, 4, 5, END], 5),
        ([2, 3, END, 4, 5, END], 2),
        ([1, 2, 3, 9, 9, END, 4, 9, END, END, END], 4),
        ([1, 2], 2),
    ],
    ids=["exact", "a lost token shifts only its chunk", "too long, and padded", "cut short"],
)
def test_reconstruction_counts_the_tokens_in_their_place_in_each_chunk(decoded, right):
    chunks = [[[1, 2, 3], [4, 5]], [[7]]]
    assert share_in_place(chunks, [decoded, [7, END]], END) == (right + 1) / 6
