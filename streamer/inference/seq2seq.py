"""Batched greedy decoding, with early exit and with drafts that one decoder pass verifies."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from streamer.config.groups import DeviceConfig
from streamer.inference.bucketed_graphs import BucketedGraphs
from streamer.inference.dynamic_graphs import DynamicGraphs
from streamer.inference.graphs import DecodedSequence, EncodedBatch, OnePassHead, Seq2SeqGraphs
from streamer.inference.sessions import is_on_gpu, open_device_session

# Padded. A larger batch exceeds the CPU cache. With a head, few rows need the decoder, which gains from rows.
CPU_BATCH_TOKENS, CPU_HEAD_BATCH_TOKENS = 1024, 256
_MAX_REDRAFT_TOKENS = 12
_MAX_MATCH_TOKENS = 4

# Proposes the next tokens from the source, the generated tokens, and the unverified tokens that the model
# predicted after them in the previous pass. A draft affects only the number of decoder passes.
DraftFunction = Callable[[Sequence[int], Sequence[int], Sequence[int]], list[int]]


@dataclass(slots=True)
class _DecodingState:
    source: Sequence[int]
    generated: list[int] = field(default_factory=list)
    head_tokens: list[int] = field(default_factory=list)
    unverified: list[int] = field(default_factory=list)
    probability: float = 1.0
    is_finished: bool = False


class Seq2SeqModel:
    def __init__(
        self,
        directory: Path,
        device_config: DeviceConfig,
        *,
        begin_id: int,
        stop_id: int,
        max_tokens: int,
        drafter: DraftFunction | None = None,
        head: OnePassHead | None = None,
        exit_threshold: float = 1.0,
    ) -> None:
        """A sequence of `head` with a probability above `exit_threshold` is final. Any other is a draft."""
        encoder, decoder = (
            open_device_session(directory, part, device_config, replays_graphs=head is not None)
            for part in ("encoder", "decoder")
        )
        self._begin_id, self._stop_id, self._max_tokens = begin_id, stop_id, max_tokens
        self._head, self._exit_threshold = head, exit_threshold
        self._graphs: Seq2SeqGraphs
        self._executor: ThreadPoolExecutor | None = None
        if head and is_on_gpu(encoder):
            self._executor = ThreadPoolExecutor(1, "inference")
            self._graphs = self._executor.submit(BucketedGraphs, encoder, decoder, head, max_tokens).result()
        else:
            self._graphs = DynamicGraphs(
                encoder, decoder, CPU_HEAD_BATCH_TOKENS if head else CPU_BATCH_TOKENS
            )
        self._drafter = drafter if self._graphs.is_sliceable else None
        self.exit_count = self.decoder_pass_count = 0

    def decode(self, sources: Sequence[Sequence[int]]) -> list[DecodedSequence]:
        if self._executor:
            return self._executor.submit(self._decode_sources, sources).result()
        return self._decode_sources(sources)

    def _decode_sources(self, sources: Sequence[Sequence[int]]) -> list[DecodedSequence]:
        rows = list(map(_DecodingState, sources))
        for indices in self._graphs.plan_batches([len(source) for source in sources]):
            self._decode_batch([rows[index] for index in indices])
        return [DecodedSequence(row.generated, row.probability if row.is_finished else 0.0) for row in rows]

    def _decode_batch(self, rows: list[_DecodingState]) -> None:
        sources = [row.source for row in rows]
        batch = self._graphs.encode(sources)
        if self._head:
            for row, sequence in zip(
                rows, self._head.read_sequences(batch.head_logits, sources), strict=True
            ):
                if sequence.probability > self._exit_threshold and len(sequence.tokens) < self._max_tokens:
                    row.generated, row.probability, row.is_finished = *sequence, True
                    self.exit_count += 1
                else:
                    row.head_tokens = sequence.tokens
        while active_indices := [index for index, row in enumerate(rows) if self._is_active(row)]:
            # Dropping rows copies every cache, so wait until a quarter of them have finished.
            if len(active_indices) <= 0.75 * len(rows) and self._graphs.is_sliceable:
                batch.retain_rows(active_indices)
                rows = [rows[index] for index in active_indices]
            self._run_pass(batch, rows)

    def _is_active(self, row: _DecodingState) -> bool:
        return not row.is_finished and len(row.generated) < self._max_tokens

    def _run_pass(self, batch: EncodedBatch, rows: list[_DecodingState]) -> None:
        """Rows share one cache length, so a row that is ahead of the others reads some tokens again."""
        drafts = {
            index: self._draft_tokens(row, len(rows))[: self._max_tokens - len(row.generated) - 1]
            for index, row in enumerate(rows)
            if self._is_active(row)
        }
        start = min(batch.cached_length, *(len(rows[index].generated) for index in drafts))
        inputs = [
            [self._begin_id, *row.generated, *drafts[index]][start:] if index in drafts else [self._begin_id]
            for index, row in enumerate(rows)
        ]
        tokens, probabilities = batch.run_decoder(inputs, start)
        self.decoder_pass_count += 1
        for index, draft in drafts.items():
            columns = slice(len(rows[index].generated) - start, len(inputs[index]))
            self._accept_tokens(rows[index], draft, tokens[index][columns], probabilities[index][columns])

    def _draft_tokens(self, row: _DecodingState, row_count: int) -> list[int]:
        if row.head_tokens:
            return continue_draft(row.head_tokens, row.generated)
        # A drafter's short guesses do not pay for the wider pass that they force on a whole batch.
        return (
            self._drafter(row.source, row.generated, row.unverified)
            if self._drafter and row_count == 1
            else []
        )

    def _accept_tokens(
        self, row: _DecodingState, draft: list[int], tokens: list[int], probabilities: list[float]
    ) -> None:
        """Appends `tokens` up to and including the first that differs from `draft`."""
        for index, token in enumerate(tokens):
            row.probability *= probabilities[index]
            if token == self._stop_id:
                row.is_finished = True
                return
            row.generated.append(token)
            if index == len(draft) or token != draft[index]:
                row.unverified = tokens[index + 1 :]
                return


def continue_draft(draft: list[int], generated: list[int]) -> list[int]:
    """Returns what follows the best match in `draft` of the last `generated` tokens."""
    if not generated:
        return draft

    def rank_match(end: int) -> tuple[int, int]:
        length, limit = 0, min(end, len(generated), _MAX_MATCH_TOKENS)
        while length < limit and draft[end - 1 - length] == generated[-1 - length]:
            length += 1
        return length, -abs(end - len(generated))

    end = max(range(len(draft) + 1), key=rank_match)
    return draft[end : end + _MAX_REDRAFT_TOKENS]
