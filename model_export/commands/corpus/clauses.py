"""Orders composed of clauses, each of which inherits the location and the time that it leaves out."""

from model_export.commands.corpus.draft import CommandDraft, SlotScope
from model_export.commands.corpus.scenarios import join_numbered
from streamer.tasks.commands.records.grammar import Clause

_SECTION_SLOTS = ("p1", "p2", "r1")
_LOCATION_SLOTS = (*_SECTION_SLOTS, "k1", "k2", "T1", "W1")
# Each entry is a later clause's location, the slots that it inherits, and its additional label entries.
_LATER_SECTION_LOCATIONS = (
    ("{||该区间|该处|同时|并|区间内|上述地段|本线}", _LOCATION_SLOTS, ""),
    ("$r1线", ("p1", "p2"), ""),
    ("{该区间|同区间|}$r1线{<posts>|}", ("p1", "p2"), ""),
    ("{邻线|邻线|相邻线路}{||<posts>}", _SECTION_SLOTS, "adjacent"),
    ("{|该区间|其中}<posts>", _SECTION_SLOTS, ""),
    ("<site>", (), ""),
    ("<station>", (), ""),
)
_LATER_STATION_LOCATIONS = (("{$T1|$T1|$W1|该站$T1}", ("p1",), ""), ("{<station>|<site>}", (), ""))


def generate_clause_chain(draft: CommandDraft) -> str:
    """One to four train-running clauses that share a leading time of validity."""
    validity: SlotScope = {}
    first_index = len(draft.actions)
    lead = draft.expand_line("{<run_why>|<run_fixed>||}") + draft.expand_line("<when>", validity)
    scope: SlotScope = {}
    location, entries = "{<site>|<site>|<section>|<section>|<station>}", ""
    clauses: list[str] = []
    for _ in range(draft.random.choice((1, 1, 1, 2, 2, 2, 2, 3, 3, 4))):
        template, _, labels = draft.sample_line("predicate").partition("=>")
        labels = ";".join(f"{label} where when {entries}" for label in labels.split(";"))
        scope |= {name: value for name, value in validity.items() if name != "t9"}
        if not clauses and draft.sample_bool(0.12) and "@" not in template and "class" not in template:
            location = "$t1次{列车|}{在|运行至}" + location
            labels = ";".join(f"{label} t1" for label in labels.split(";"))
        clauses.append(draft.expand_line(f"{template.replace('%', location)} => {labels}", scope))
        if "t1" in scope:
            break
        choices = _LATER_SECTION_LOCATIONS if "p2" in scope else _LATER_STATION_LOCATIONS
        # After 邻线, it is unclear which track a clause inherits.
        location, inherited, entries = draft.random.choice(choices[-2:] if entries else choices)
        if entries and "r1" not in scope:
            break
        scope = {name: scope[name] for name in inherited if name in scope}
    if len(clauses) > 1 and draft.sample_bool(0.15):
        text = lead.removesuffix("，") + ("：" if lead else "") + join_numbered(draft, clauses, "；")
    else:
        text = lead + draft.random.choice("，，，，；").join(clauses)
    return draft.apply_wording(text, draft.actions[first_index:], validity)


def generate_headed_list(draft: CommandDraft) -> str:
    """A heading that says what is ordered, and the locations or the trains that it governs."""
    is_running = draft.sample_bool(0.65)
    template, _, label = draft.sample_line("list_heading" if is_running else "train_heading").partition("=>")
    shared: SlotScope = {}
    lead = draft.expand_line("{<start>|||}" if is_running else "{$d1，|||}", shared)
    heading, _, ending = draft.expand_line(template, shared).partition("%")
    suffix_section = f"listed_{label.strip().rpartition(':')[2]}"
    entry = "{<site>|<site>|<site>|<station>}" if is_running else "{$d2|$d2|}<entry>"
    entry += f"<{suffix_section}>" if suffix_section in draft.templates.lines else ending
    label += " where when v1" if is_running else " t1 d2|d1 from=p1 to=p2"
    entries, actions = [], list[Clause]()
    for _ in range(draft.random.choice((1, 1, 1, 2, 2, 3))):
        scope = dict(shared)
        entries.append(draft.expand_line(entry, scope))
        actions.append(draft.add_action(label, scope))
        if "d2" in scope:
            shared["d1"] = scope["d2"]
    is_numbered = len(entries) > 1 and draft.sample_bool(0.5)
    text = (
        join_numbered(draft, entries, "；") if is_numbered else draft.random.choice("；；、，").join(entries)
    )
    return draft.apply_wording(lead + heading + text, actions, shared)
