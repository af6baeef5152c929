"""Decides whether an HTML element is struck or hidden."""

import re
from collections.abc import Mapping

from streamer.errors import SetupError
from streamer.formats.readers.signatures import CONVERSION_ADVICE

_STYLE_ELEMENT = re.compile(r"<style\b[^<>]*>(.*?)(?:</style|\Z)", re.IGNORECASE | re.DOTALL)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_OMITTING_DECLARATION = re.compile(
    r"line-through|display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)|mso-hide\s*:\s*all", re.IGNORECASE
)
_SIMPLE_SELECTOR = re.compile(r"[\w-]*(?:[.#][\w-]+)?")


class StyleSheet:
    def __init__(self, content: str) -> None:
        """Raises SetupError for an omitting rule that depends on more than one element's tag, class or id."""
        self._selectors = {"s", "strike", "del"}
        for rule in _COMMENT.sub("", "".join(_STYLE_ELEMENT.findall(content))).lower().split("}"):
            selectors, _, declarations = rule.rpartition("{")
            if _OMITTING_DECLARATION.search(declarations):
                self._selectors.update(each.strip() for each in selectors.split(","))
        if not all(map(_SIMPLE_SELECTOR.fullmatch, self._selectors)):
            raise SetupError(f"it is HTML with complex rules that hide or strike text. {CONVERSION_ADVICE}")

    def is_omitted(self, tag: str, attributes: Mapping[str, str | None]) -> bool:
        if "hidden" in attributes or _OMITTING_DECLARATION.search(attributes.get("style") or ""):
            return True
        suffixes = [f".{name}" for name in (attributes.get("class") or "").split()]
        return tag in self._selectors or any(
            prefix + suffix.lower() in self._selectors
            for prefix in ("", tag)
            for suffix in (*suffixes, f"#{attributes.get('id') or ''}")
        )
