from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.inference.batching import batch_by_padded_tokens, pad_sequences


@settings(derandomize=True)
@given(st.lists(st.integers(1, 50)), st.integers(1, 100))
def test_every_row_is_in_one_batch_and_only_a_single_row_can_exceed_the_budget(lengths, budget):
    batches = list(batch_by_padded_tokens(lengths, budget))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for batch in batches:
        assert len(batch) == 1 or len(batch) * max(lengths[index] for index in batch) <= budget


def test_similar_lengths_share_a_batch():
    assert list(batch_by_padded_tokens([9, 2, 10, 3, 2], 20)) == [[1, 4, 3], [0, 2]]


def test_rows_are_padded_on_the_right():
    assert pad_sequences([[1], [2, 3]], 0).tolist() == [[1, 0], [2, 3]]
