"""How each kind of action behaves in the register."""

from functools import cache

from streamer.tasks.commands.records.plausibility.conflicts import RESTORED_KINDS
from streamer.tasks.commands.schema import ACTION_KINDS

# For each kind that only ends others, the kinds that it ends. `skip_stop` is an order of its own.
ENDED_KINDS: dict[str, tuple[str, ...]] = {
    **{kind: (ended,) for kind, ended in RESTORED_KINDS.items() if kind != "skip_stop"},
    "reopen": ("block", "works", "enter_blocked", "rescue"),
    "restore_double_line": ("single_line", "reverse_running"),
    "lift_speed_limit": ("speed_limit",),
    "resume": ("suspend", "terminate", "change_origin"),
}
EXTENDED_KINDS = ("works", "block", "power_off")
REFERENCE_KINDS = frozenset(("revoke", "amend"))  # they find their targets by a command's number
UNLISTED_KINDS = frozenset((*ENDED_KINDS, *REFERENCE_KINDS, "cancel", "extend_works"))
# They hold until another order ends them, and a doubt never does.
RESTRICTION_KINDS = frozenset(
    "block works speed_limit power_off telephone_block single_line reverse_running lower_pantograph "
    "bad_weather station_control prohibit conditional".split()
)


def can_modify(kind: str, of: str | None, target_kind: str, target_of: str | None) -> bool:
    """Whether an action with `kind` and `of` can end or extend one with `target_kind` and `target_of`."""
    match kind:
        case "cancel":
            return of == (target_of if target_kind == "conditional" else target_kind)
        case "prohibit":
            return of == target_kind and of in ENDED_KINDS  # 暂缓开通 withdraws a scheduled reopening
        case "extend_works":
            return target_kind in EXTENDED_KINDS
    if kind in ENDED_KINDS and target_kind in ("prohibit", "conditional"):
        return target_of == kind
    return target_kind in ENDED_KINDS.get(kind, ())


@cache
def list_target_kinds(kind: str, of: str | None) -> tuple[str, ...]:
    return tuple(each for each in ACTION_KINDS if can_modify(kind, of, each, of or kind))


@cache
def list_modifier_kinds(kind: str, of: str | None) -> tuple[str, ...]:
    return tuple(each for each in ACTION_KINDS if can_modify(each, of or kind, kind, of))
