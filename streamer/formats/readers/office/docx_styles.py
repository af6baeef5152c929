"""Resolves the styles and list definitions of a docx file."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from streamer.formats.readers.office.list_numbers import ListCounters, ListLevel
from streamer.formats.readers.office.packages import is_set, is_true

_OMITTING_PROPERTIES = ("strike", "dstrike", "vanish")
_MAX_STYLE_DEPTH = 32


def get_value(element: Element | None, path: str, default: str = "") -> str:
    child = None if element is None else element.find(path)
    return default if child is None else child.get("val", default)


class Styles:
    def __init__(self, styles: Iterable[Element], numberings: Iterable[Element]) -> None:
        self._styles = {each.get("styleId", ""): each for root in styles for each in root.findall("style")}
        self._default_id = next(
            (
                style_id
                for style_id, style in self._styles.items()
                if style.get("type") == "paragraph" and is_true(style.get("default"))
            ),
            "",
        )
        definitions = [each for root in numberings for each in root]
        self._lists = {each.get("numId"): each for each in definitions if each.tag == "num"}
        self._abstract_lists = {
            each.get("abstractNumId"): each for each in definitions if each.tag == "abstractNum"
        }
        self._counters = ListCounters()
        self._switches: dict[str, dict[str, bool]] = {}

    def get_paragraph_style(self, paragraph: Element) -> str:
        return get_value(paragraph.find("pPr"), "pStyle", self._default_id)

    def read_switches(self, run_properties: Element | None, paragraph_style: str) -> dict[str, bool]:
        """Whether each of _OMITTING_PROPERTIES is on."""
        return {
            **self._get_style_switches(paragraph_style),
            **self._get_style_switches(get_value(run_properties, "rStyle")),
            **_read_own_switches(run_properties),
        }

    def _get_style_switches(self, style_id: str) -> dict[str, bool]:
        if style_id not in self._switches:
            switches: dict[str, bool] = {}
            for style in self._iterate_ancestors(style_id):
                switches = _read_own_switches(style.find("rPr")) | switches
            self._switches[style_id] = switches
        return self._switches[style_id]

    def _iterate_ancestors(self, style_id: str) -> Iterator[Element]:
        for _ in range(_MAX_STYLE_DEPTH):
            if not style_id or (style := self._styles.get(style_id)) is None:
                return
            yield style
            style_id = get_value(style, "basedOn")

    def count_paragraph(self, paragraph: Element) -> str:
        """Returns the paragraph's list number, if it has one."""
        style_id = self.get_paragraph_style(paragraph)
        owners = [paragraph, *self._iterate_ancestors(style_id)]
        list_id, depth = (
            next(filter(None, (get_value(owner, f"pPr/numPr/{name}") for owner in owners)), "0")
            for name in ("numId", "ilvl")
        )
        if (instance := self._lists.get(list_id)) is None:
            return ""
        abstract_id = self._find_abstract_id(instance)
        abstract = self._abstract_lists.get(abstract_id, instance)
        levels = {int(each.get("ilvl", 0)): _read_level(each) for each in abstract.findall("lvl")[:9]}
        restart = None
        for override in instance.findall("lvlOverride")[:9]:
            index = int(override.get("ilvl", 0))
            if (level := override.find("lvl")) is not None:
                levels[index] = _read_level(level)
            if (start := get_value(override, "startOverride")) and index in levels:
                levels[index] = levels[index]._replace(start=int(start))
                restart = list_id if index == int(depth) else restart
        return self._counters.advance(abstract_id, levels, int(depth), restart)

    def _find_abstract_id(self, instance: Element) -> str:
        abstract_id = get_value(instance, "abstractNumId")
        list_style = self._styles.get(get_value(self._abstract_lists.get(abstract_id), "numStyleLink"))
        return get_value(
            self._lists.get(get_value(list_style, "pPr/numPr/numId")), "abstractNumId", abstract_id
        )


def _read_own_switches(run_properties: Element | None) -> dict[str, bool]:
    children = () if run_properties is None else run_properties
    return {each.tag: is_set(each) for each in children if each.tag in _OMITTING_PROPERTIES}


def _read_level(level: Element) -> ListLevel:
    return ListLevel(
        int(get_value(level, "start", "0")),
        get_value(level, ".//numFmt", "decimal"),
        get_value(level, "lvlText"),
    )
