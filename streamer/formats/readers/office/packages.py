"""Opens the zip package of an xlsx or docx file, and follows the relationships between its parts."""

import posixpath
from collections.abc import Iterator
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from streamer.errors import SetupError

MAX_UNPACKED_BYTES = 256 * 1024 * 1024
MAX_TREE_BYTES = 32 * 1024 * 1024  # of a part that is parsed at once


class Relationship(NamedTuple):
    kind: str  # the last segment of its type, which Strict and Transitional Open XML share
    path: str


class Package:
    def __init__(self, file: IO[bytes]) -> None:
        self._archive = ZipFile(file)
        # Part names ignore case, and some writers use backslashes.
        self._members = {each.filename.replace("\\", "/").lower(): each for each in self._archive.infolist()}
        # zipfile never extracts more than a member's declared size.
        validate_unpacked_size(sum(member.file_size for member in self._archive.infolist()))

    def has_part(self, path: str) -> bool:
        return path.lower() in self._members

    def open_part(self, path: str) -> IO[bytes]:
        return self._archive.open(self._members[path.lower()])

    def parse_part(self, path: str) -> Element:
        with self.open_part(path) as part:
            return parse_xml(part.read(MAX_TREE_BYTES + 1))

    def read_relationships(self, path: str = "") -> dict[str, Relationship]:
        """By id, the parts that the part at `path` refers to. The default is the package itself."""
        directory, name = posixpath.split(path)
        relationships_path = posixpath.join(directory, "_rels", f"{name}.rels")
        if not self.has_part(relationships_path):
            return {}
        return {
            each.attrib["Id"]: Relationship(
                each.attrib["Type"].rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", directory, unquote(each.attrib["Target"]))).lstrip(
                    "/"
                ),
            )
            for each in self.parse_part(relationships_path)
            if each.get("TargetMode") != "External"
        }

    def find_parts(self, path: str, *kinds: str) -> list[str]:
        related = self.read_relationships(path).values()
        return list(
            dict.fromkeys(each.path for each in related if each.kind in kinds and self.has_part(each.path))
        )

    def parse_parts(self, path: str, *kinds: str) -> Iterator[Element]:
        return map(self.parse_part, self.find_parts(path, *kinds))


def validate_unpacked_size(size_bytes: int) -> None:
    if size_bytes > MAX_UNPACKED_BYTES:
        raise SetupError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB. Split it, or save it as CSV")


def parse_xml(content: bytes) -> Element:
    """Removes the namespaces, which differ between Strict and Transitional Open XML."""
    if len(content) > MAX_TREE_BYTES:
        raise SetupError(f"its text and markup unpack to over {MAX_TREE_BYTES >> 20} MiB. Split it")
    root = fromstring(content)
    local_names: dict[str, str] = {}  # so that elements share their name strings

    def get_local_name(name: str) -> str:
        return local_names.get(name) or local_names.setdefault(name, name.rpartition("}")[2])

    for element in root.iter():
        element.tag = get_local_name(element.tag)
        if items := element.items():
            element.attrib = {get_local_name(name): value for name, value in items}
    return root


def is_true(value: str | None) -> bool:
    return value in ("1", "true", "on")


def is_set(element: Element | None) -> bool:
    """The value of a switch such as `<strike/>` or `<strike val="0"/>`."""
    return element is not None and is_true(element.get("val", "1"))
