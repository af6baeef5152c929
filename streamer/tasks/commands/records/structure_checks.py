"""Review checks on where an action's tokens are in the model input, relative to each other."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.commands.preprocessing.delexicalization import get_symbol_type
from streamer.tasks.commands.records.clauses import UNKNOWN, ActionLocation, InputClause
from streamer.tasks.commands.records.order_words import ORDER_VERB, ORDER_WORDS
from streamer.tasks.commands.records.wording import REFERENCE, TokenRange
from streamer.tasks.commands.schema import RUNNING_KINDS

# What can follow a name, up to 站, if the name is incomplete. These other characters start a new phrase.
_NAME_REMAINDER = re.compile(
    rf"(?![至到和与及在于自由从向经往开停入回进出过通车本该各两全等的一二三间])[\u4e00-\u9fff{UNKNOWN}]{{1,2}}(?<![出进])站"
)
_MIN_PREDICATE_CHARACTERS = 4
_SECONDARY_KINDS = frozenset(("shunt", "ticketing", *RUNNING_KINDS))


def check_name_end(symbols: Sequence[str], name: TokenRange) -> Iterator[ReviewReason]:
    """The model can end a name that it copies too early, as 七里 for 七里营站."""
    following = symbols[name[1] + 1 : name[1] + 4]
    text = "".join(UNKNOWN if get_symbol_type(each) == "unknown" else each for each in following)
    if symbols[name[1]] != "站" and _NAME_REMAINDER.match(text):
        yield ReviewReason(ReviewCode.INCOMPLETE_ACTION, "a place's name may be incomplete")


def check_secondary_actions(actions: Sequence[ActionLocation]) -> Iterator[ReviewReason]:
    """A clause on tickets, coaches or the line may be a remark if it only has a passenger order's values."""
    used_indices = {
        index for action in actions if action.kind not in _SECONDARY_KINDS for index in action.indices
    }
    for action in actions if used_indices else ():
        if action.kind in _SECONDARY_KINDS and used_indices.issuperset(action.indices):
            yield ReviewReason(ReviewCode.UNSUPPORTED_KIND, f"`{action.kind}` may be only a remark")


def check_trains(symbols: Sequence[str], action: ActionLocation) -> Iterator[ReviewReason]:
    """An action must not take a train from another roster, or from a sentence that only gives a cause."""
    trains = [index for index in action.indices if get_symbol_type(symbols[index]) == "train"]
    if not trains:
        return
    first, last = min(trains), max(trains)
    if action.kind == "roster" and any(
        get_symbol_type(symbols[index]) == "stock" and index not in action.indices
        for index in range(first, last)
    ):
        yield ReviewReason(
            ReviewCode.UNACCOUNTED_ORDER, "a trainset between a roster's trains is in no action"
        )
    if "。" in symbols[last:-1] and (order_word := ORDER_WORDS.get(action.kind)):
        end = symbols.index("。", last)
        has_later_train = any(get_symbol_type(symbol) == "train" for symbol in symbols[end:])
        if has_later_train and not order_word.search("".join(symbols[:end])):
            yield ReviewReason(
                ReviewCode.UNSUPPORTED_KIND, f"no word in the train's sentence orders `{action.kind}`"
            )


def check_roster_entries(symbols: Sequence[str], actions: Sequence[ActionLocation]) -> Iterator[ReviewReason]:
    """In a roster that is written as a list, a train that opens an entry cannot be background."""
    if not any(action.kind == "roster" for action in actions):
        return
    used_symbols = {symbols[index] for action in actions for index in action.indices}
    if any(
        previous == ";" and get_symbol_type(symbol) == "train" and symbol not in used_symbols
        for previous, symbol in pairwise(symbols)
    ):
        yield ReviewReason(ReviewCode.UNACCOUNTED_TRAIN, "a train in the roster's list is in no action")


def check_modal_subject(
    symbols: Sequence[str], clauses: Sequence[InputClause], kind: str, mark_indices: Sequence[int]
) -> Iterator[ReviewReason]:
    """A prohibition or a cancellation with a predicate of its own is not about an earlier clause's order."""
    order_word = ORDER_WORDS.get(kind)
    own_clauses = [clause for clause in clauses if any(index in clause.indices for index in mark_indices)]
    if not (order_word and own_clauses):
        return
    clause = own_clauses[0]
    earlier_text = ",".join(each.text for each in clauses if each.indices.start < clause.indices.start)
    own_text = ",".join(each.text for each in own_clauses)
    if REFERENCE.search(own_text) or _rank_order(own_text, order_word) >= _rank_order(
        earlier_text, order_word
    ):
        return
    # A mark is followed by its own word, and then by the predicate.
    predicate = "".join(clause.pieces[mark_indices[0] + 2 - clause.indices.start :])
    if len(predicate) >= _MIN_PREDICATE_CHARACTERS:
        detail = f"{symbols[mark_indices[0] + 1]} may not be about `{kind}`"
        yield ReviewReason(ReviewCode.UNACCOUNTED_MODIFIER, detail)


def _rank_order(text: str, order_word: re.Pattern[str]) -> tuple[bool, bool]:
    """A verb such as 停电 is better evidence of an order than the 电 of 电力机车."""
    return any(map(order_word.search, ORDER_VERB.findall(text))), bool(order_word.search(text))
