"""Checks that every relative link and anchor in the project's Markdown files resolves."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
# These top-level directories hold generated files, such as the reports of `railstream train`.
OUTPUT_DIRECTORIES = {"build", "dist", "models", "runs", "venv"}
PARSER = MarkdownIt("commonmark").enable("table")


def find_markdown_files(root: Path) -> Iterator[Path]:
    """Yields the Markdown files under `root`, except those in hidden and output directories."""
    for directory, subdirectory_names, file_names in root.walk():
        excluded_names = OUTPUT_DIRECTORIES if directory == root else set()
        subdirectory_names[:] = [
            name for name in subdirectory_names if not name.startswith(".") and name not in excluded_names
        ]
        yield from (directory / name for name in file_names if name.endswith(".md"))


def extract_links(page: Path) -> list[str]:
    """Returns the destination of each link and image in `page`. Text in code is not a link."""
    return [
        str(child.attrs["href" if child.type == "link_open" else "src"])
        for token in PARSER.parse(page.read_text(encoding="utf-8"))
        for child in token.children or ()
        if child.type in {"link_open", "image"}
    ]


def extract_anchors(page: Path) -> set[str]:
    """Returns the anchors that GitHub generates for the headings in `page`."""
    tokens = PARSER.parse(page.read_text(encoding="utf-8"))
    anchors: set[str] = set()
    for index, token in enumerate(tokens):
        if token.type != "heading_open":
            continue
        heading = "".join(child.content for child in tokens[index + 1].children or ())
        anchor = slug = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        duplicate_count = 0
        while anchor in anchors:
            duplicate_count += 1
            anchor = f"{slug}-{duplicate_count}"
        anchors.add(anchor)
    return anchors


def find_broken_links(page: Path) -> list[str]:
    """Returns the relative links in `page` whose file or anchor does not exist."""
    broken_links = []
    for link in extract_links(page):
        url = urlsplit(link)
        if url.scheme or url.netloc:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        has_anchor = bool(url.fragment) and target.suffix == ".md"
        if not target.exists() or (has_anchor and unquote(url.fragment) not in extract_anchors(target)):
            broken_links.append(unquote(link))
    return broken_links


@pytest.mark.parametrize(
    "page", sorted(find_markdown_files(ROOT)), ids=lambda page: str(page.relative_to(ROOT))
)
def test_relative_links_resolve(page):
    assert find_broken_links(page) == []


def test_readme_links_to_every_manual_page():
    linked_paths = {ROOT / urlsplit(link).path for link in extract_links(ROOT / "README.md")}
    manual_pages = set(find_markdown_files(ROOT / "docs"))
    assert manual_pages
    assert manual_pages - linked_paths == set()


@pytest.mark.parametrize(
    ("markdown", "expected_links"),
    [
        ("[a](other.md#railstream-send) [b](other.md#不经-kafka-使用) [c](other.md#notes-1)", []),
        ("# Title\n[a](#title) [b](.) [c](https://example.org/absent.md)", []),
        ("`[a](absent.md)`\n```\n[b](absent.md)\n```", []),
        ("[a](absent.md) ![b](absent.png)", ["absent.md", "absent.png"]),
        ("[a](#notes) [b](other.md#notes-2)", ["#notes", "other.md#notes-2"]),
        ("[a](other.md#comment)", ["other.md#comment"]),
        ("| a |\n|---|\n| [b][c] |\n\n[c]: absent.md", ["absent.md"]),
    ],
)
def test_only_broken_links_are_reported(tmp_path, markdown, expected_links):
    headings = "# `railstream send`\n## 不经 Kafka 使用\n## Notes\n## Notes\n```sh\n# comment\n```"
    (tmp_path / "other.md").write_text(headings, encoding="utf-8")
    page = tmp_path / "page.md"
    page.write_text(markdown, encoding="utf-8")
    assert find_broken_links(page) == expected_links
