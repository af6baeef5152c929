"""Orders whose length varies: lists of trains, rosters, and extra trains with their arrangements."""

from model_export.commands.corpus.draft import CommandDraft, SlotScope
from streamer.tasks.commands.records.grammar import Clause

_POWER = {True: "无动力", False: "有动力"}


def join_numbered(draft: CommandDraft, parts: list[str], separator: str = "。") -> str:
    marker = draft.random.choice(("{}、", "{}、", "{}.", "{}.", "（{}）", "{}）"))
    return separator.join(marker.format(number) + part for number, part in enumerate(parts, 1))


def generate_train_list(draft: CommandDraft) -> str:
    """Groups of `date place开train`, each ending in a verb. A date applies until the next one."""
    kinds = ("suspend",) * 6 + ("resume",) * 3 + ("change_stock",) * 2
    kind = draft.random.choice(kinds)
    dated = draft.sample_bool(0.95)
    usual_entry = draft.sample_line("entry")
    date: SlotScope = {}
    first_scope: SlotScope = {}
    text = ""
    awaiting_stock: list[Clause] = []
    groups = draft.random.choice((1, 1, 1, 2, 2, 2, 3, 4))
    for group in range(groups):
        if draft.sample_bool(0.12):
            kind, awaiting_stock = draft.random.choice(kinds), []
        entries = ""
        actions: list[Clause] = []
        for position in range(draft.random.choice((1, 1, 1, 2, 2, 2, 3, 4, draft.random.randint(3, 10)))):
            if position:
                entries += draft.expand_line("{、|、|、|、|，|，|，|及|和|；}")
            if dated and (not date or draft.sample_bool(0.35 if position else 0.85)):
                date = {}
                entries += draft.expand_line("{$d1|$d1|$d1|$d1|$d1|$d1，|自$d1起}", date)
            scope = dict(date)
            if position and dated and draft.sample_bool(0.04):  # the same train again, from another origin
                scope["t1"] = actions[-1].fields["train"][0]
            elif first_scope.get("p1") and draft.sample_bool(0.15):
                scope["p1"] = first_scope["p1"]
            entries += draft.expand_line(usual_entry if draft.sample_bool(0.85) else "<entry>", scope)
            actions.append(draft.add_action(f"{kind} t1 d1 from=p1 to=p2", scope))
            first_scope = first_scope or scope
        text += entries + _close_group(draft, kind, actions)
        if kind == "resume":
            awaiting_stock += actions
            if draft.sample_bool(0.6 if group == groups - 1 else 0.1):
                scope = {}
                text += draft.expand_line(
                    "，{<using>|<using>|<using>|<using>|<coach_using>}{|，<capacity>}", scope
                )
                for action in awaiting_stock:
                    draft.amend_action(action, "stock=s5|y5", scope)
                awaiting_stock = []
        if group < groups - 1:
            text += draft.expand_line("{，|，|；|；|。}")
    if kind != "suspend" and draft.sample_bool(0.55):
        text += draft.expand_line("{。|。|，|；}<make_up>", first_scope)
    return text


def _close_group(draft: CommandDraft, kind: str, actions: list[Clause]) -> str:
    if kind != "change_stock":
        return draft.expand_line(f"<{kind}_verb>")
    scope: SlotScope = {}
    line, _, entries = draft.sample_line("change_verb").partition("=>")
    text = draft.expand_line(line.strip() + "{|，<capacity>}", scope)
    for action in actions:
        draft.amend_action(action, entries, scope)
    return text


def generate_roster(draft: CommandDraft) -> str:
    """One trainset's chain of trains, of which some or all may be marked 停运."""
    scope: SlotScope = {}
    all_stopped = draft.sample_bool(0.18)
    unassigned = "{null-null|null-null|车底待定|车体未配置|待定}"
    text = draft.expand_line("{||||<roster_title>{||（$x）、}}{$e1，|$e1，|$e1，|$d1|}", scope)
    text += draft.expand_line(unassigned if draft.sample_bool(0.7 if all_stopped else 0.06) else "$s1", scope)
    text += draft.expand_line("{：|：|：|：|：|：|担当|交路：|动车组担当|动车组交路为}")
    text += draft.expand_line(
        "{|||||||<line_class>|<line_class>-|{热备车|热备|备用车|$w}{-|}|{<line_class>-|}$p始发{（<roster_note>）|}}"
    )
    running: list[str] = []
    stopped: list[str] = []
    stop_share = 0 if all_stopped else draft.random.choice((0, 0, 0.3, 0.6, 0.9))
    links = draft.random.choice(
        (1, 1, 1, 2, 2, 3, 4, 6, draft.random.randint(5, 26), draft.random.randint(4, 12))
    )
    stops = False
    # A long duty whose only notes say which trains are added and which are suspended.
    is_amended = not all_stopped and draft.sample_bool(0.15)
    if is_amended:
        links, stop_share = draft.random.randint(5, 22), draft.random.uniform(0.25, 0.65)
    for position in range(links):
        link: SlotScope = {}
        stops = draft.sample_bool(stop_share) if position == 0 or draft.sample_bool(0.5) else stops
        if position:
            text += draft.expand_line("{-|-|-|-|-|-|-|-|-|-|，|-<line_class>}")
        if is_amended:
            note = "（停运）" if stops else "{（加开）|（加开）|（<roster_note>）||}"
            text += draft.expand_line("$t1" + note, link)
            (stopped if stops else running).append(link["t1"])
        elif stops:
            text += draft.expand_line("$t1{|||||（<roster_note>）}（停运）", link)
            stopped.append(link["t1"])
        else:
            last = position == links - 1
            noted = "{$t1（<roster_note>）|$t1（<roster_note>）|$t1-$t2（<roster_note>）|（{次日|当日}）$t1}"
            text += draft.expand_line("$t1" if draft.sample_bool(0.8 if last else 0.4) else noted, link)
            running += link.values()
    if running and not all_stopped and draft.sample_bool(0.06):
        link = {}
        text += draft.expand_line("{（{当日|}$t1次停运）|，{当日|}$t1次停运}", link)
        stopped.append(link["t1"])
    if all_stopped:
        text += draft.expand_line("{：|：|：|，|；|全部|：交路}停运")
        running, stopped = [], running
    text += draft.expand_line("{|||：|；担当局：$a|；担当局：$a|，{担当|乘务}{：|}$o|；$o担当}")
    if running and draft.sample_bool(0.12):
        text += draft.expand_line("{ |。|，}")
        for _ in range(draft.random.randint(1, 12)):
            text += draft.expand_line("{$t|$t|$t1}次：$b。", {"t1": draft.random.choice(running)})
    for label, trains in (("roster d1|e1 s1", running), ("suspend d1|e1", stopped)):
        if trains:
            draft.add_action(label, scope).fields["train"] = trains
    return text


def generate_works_trains(draft: CommandDraft) -> str:
    """The daily plan's short form: `[A-B]工程车57007（1:40/现时刻）`."""
    scope: SlotScope = {}
    text = draft.expand_line("{|||||$e1，}[$p1{-|—|—|至|-$p-}$p2]", scope)
    action = draft.add_action("add e1 from=p1 to=p2", scope)
    for position in range(draft.random.choice((1, 1, 1, 2, 2, 3, 4))):
        train: SlotScope = {}
        text += draft.expand_line("{、|、|，|；}") if position else ""
        text += draft.expand_line(
            "<works_vehicle>$t1{||||次}{（$h/现时刻）|（$h/现时刻）|（$h/$h）|（$h/$x日$h）|（$x日$h/现时刻）|（现时刻）|（$h开）|}",
            train,
        )
        draft.amend_action(action, "t1", train)
    return text


def generate_extra_trains(draft: CommandDraft) -> str:
    """One or more legs, then the arrangements: stock, crew, timetable and speed."""
    shared: SlotScope = {}
    unit = draft.sample_bool(0.6)
    opening = (
        draft.expand_line("{|<preamble>}<transfer><as_follows>", shared)
        if unit and draft.sample_bool(0.55)
        else ""
    )
    order, legs = _generate_legs(draft, shared, unit)
    hauled: list[bool] | None = None  # for each leg, if the text says so
    if unit:
        order += draft.expand_line("{|，$q运行|，$q{运行|间运行|}}")
        if len(legs) > 1 and draft.sample_bool(0.4):
            hauled = [draft.sample_bool(0.5) for _ in legs]
            for unpowered, (_, scope) in zip(hauled, legs, strict=True):
                order += draft.expand_line(
                    f"，{{$p1-$p2间|$p1至$p2间|$t1次}}{{为|}}{_POWER[unpowered]}回送", scope
                )
        elif draft.sample_bool(0.6):
            hauled = [draft.sample_bool(0.2)] * len(legs)
            order += draft.expand_line(f"{{，|，|}}{_POWER[hauled[0]]}回送")
    parts = []
    if draft.sample_bool(0.85):
        parts.append(draft.expand_line("<stock_line>" if unit else "<other_stock_line>", shared))
    if draft.sample_bool(0.6 if unit else 0.1):
        parts.append(draft.expand_line("<crew_line>", draft.random.choice(legs)[1]))
    if draft.sample_bool(0.75):
        named = "$t1次{|：}" if len(legs) > 1 or draft.sample_bool(0.3) else ""
        if draft.sample_bool(0.25):  # each number of 55101/2 has its own timetable
            named = "{||$x.}$t次{|：}$b{；|。}{$t次$b；||}$t次"
        tables = "；".join(draft.expand_line(named + "$b", scope) for _, scope in legs)
        parts.append(
            draft.expand_line("{运行时刻：|运行时刻：|时刻：|}")
            + tables
            + draft.expand_line("{|，<clash>|。<clash>}")
        )
    draft.random.shuffle(parts)
    for _ in range(draft.random.choice((0, 0, 0, 1, 1, 3) if unit else (0, 0, 0, 1))):
        parts.insert(draft.random.randint(0, len(parts)), draft.expand_line("<technical>", legs[0][1]))
    if draft.sample_bool(0.55 if unit else 0.12):
        parts.insert(draft.random.randint(0, len(parts)), _generate_speed_limits(draft, legs, hauled))
    if draft.sample_bool(0.6):
        parts.append(draft.expand_line("{<closer>|<closer>|<clash>，<closer>}"))
    for action, _ in legs:
        draft.amend_action(action, "s5", shared)
    if draft.sample_bool(0.18):
        line = "{当日|当日|当日|同时，当日|同时|$d2}{$p1开|||}$t1次停运 => suspend t1 d2|d1 from=p1"
        parts.append(
            draft.expand_line(line, {name: value for name, value in legs[-1][1].items() if name == "d1"})
        )
    if opening:
        return opening + join_numbered(draft, [order, *parts])
    if len(parts) > 1 and draft.sample_bool(0.6 if unit else 0.1):
        return order + draft.expand_line("<as_follows>") + join_numbered(draft, parts)
    return order + "".join(draft.expand_line("{，|，|。|；}") + part for part in parts)


def _generate_legs(
    draft: CommandDraft, shared: SlotScope, unit: bool
) -> tuple[str, list[tuple[Clause, SlotScope]]]:
    date: SlotScope = {}
    text = draft.expand_line("$d1{，|，|}", date) if draft.sample_bool(0.95) else ""
    if draft.sample_bool(0.4 if unit else 0.08):
        arrived = "$t次{$p终到后|终到$p后|到达$p后|终到后}，{车体|车底|其车底}{在|在|}"
        stabled = "$p{内|}{停留|存放}的$s5动车组在|$s5动车组在" if unit else "$t次到达$p后，"
        text += draft.expand_line(f"{{{arrived}|{arrived}|{stabled}}}", shared)
    else:
        text += draft.expand_line("{||||在}")
    legs: list[tuple[Clause, SlotScope]] = []
    dash = draft.random.choice("---—至")
    count = draft.random.choice((1, 1, 1, 1, 1, 2, 2, 2, 3, draft.random.randint(3, 6)))
    for position in range(count):
        if position:
            text += draft.expand_line("{、|、|，|，|；}")
            if date and draft.sample_bool(0.2):
                date = {}
                text += draft.expand_line("$d1", date)
        scope = dict(date)
        if legs and draft.sample_bool(0.8):
            scope["p1"] = legs[-1][1]["p2"]
        note = "{|||||||||||（$x道）|（经$w线）}"
        section = draft.expand_line("$p1" + note, scope)
        section += "".join(
            draft.expand_line(f"{dash}$p{note}") for _ in range(draft.random.choice((0, 0, 0, 1, 1, 2, 5)))
        )
        if "p1" in scope and len(section) > 2 and draft.sample_bool(0.2):
            scope["p2"] = scope["p1"]
        section += draft.expand_line(f"{dash}$p2{note}{{间|间|间|间|间|间往返|}}", scope)
        sort = "<train_sort>" if position == count - 1 or draft.sample_bool(0.25) else ""
        forms = f"{{$t1次{sort}|$t1次{sort}|$t1次{sort}|$t1次{sort}|$t1次{sort}|<train_sort>$t1次}}"
        text += section + draft.expand_line("<add_verb>" + forms, scope)
        legs.append((draft.add_action("add t1 d1 from=p1 to=p2", scope), scope))
    return text, legs


def _generate_speed_limits(
    draft: CommandDraft, legs: list[tuple[Clause, SlotScope]], hauled: list[bool] | None
) -> str:
    """A speed limit for hauled running does not apply to a train that runs under its own power."""
    speeds: SlotScope = {}
    text = draft.expand_line("{{回送|}{技术|限速|运行|}要求：|{回送|}{技术|限速|}要求：|}")
    if hauled is not None and (len(set(hauled)) > 1 or draft.sample_bool(0.6)):
        unpowered = "{动车组|}无动力回送{期间|时|运行|}限速$v1"
        powered = "<speed_reason>有动力回送{期间|时|运行|}限速$v2"
        unrestricted = "{动车组|}有动力回送{期间|时}{按|采用|采取}ATP{模式|}{运行|控车}"
        forms = (
            unpowered if hauled[0] else powered,
            f"{unpowered}{{；|，}}{powered}",
            f"{powered}；{unpowered}",
            f"{unrestricted}；{unpowered}",
        )
        text += draft.expand_line(draft.random.choice(forms), speeds)
        for (action, _), is_hauled in zip(legs, hauled, strict=True):
            draft.amend_action(action, "v1" if is_hauled else "v2", speeds)
    elif len(legs) > 1 and draft.sample_bool(0.3):
        action, scope = draft.random.choice(legs)
        text += draft.expand_line("$t1次<speed_words>$v1", scope)
        draft.amend_action(action, "v1", scope)
    else:
        text += draft.expand_line("<speed_reason><speed_words>$v1", speeds)
        for action, _ in legs:
            draft.amend_action(action, "v1", speeds)
    return text
