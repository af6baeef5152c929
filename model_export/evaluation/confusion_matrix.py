"""Draws a confusion matrix. The font ships with the package, as servers seldom have a Chinese one."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from textwrap import wrap

from PIL import Image, ImageDraw, ImageFont

from streamer.text.normalization import normalize_characters

FONT = Path(__file__).parent / "fonts" / "NotoSansCJKsc-GB2312.woff2"
CELL_SIZE, MARGIN = 46, 12  # pixels
NAME_WIDTH = 24  # characters a line; a cell is two lines high
MAX_CLASSES = 120  # more would make the image too large to read or open


@cache
def _load_font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT, 16)


def find_missing_glyphs(text: str) -> str:
    """Returns the characters of `text` for which the font has no glyph."""
    missing_glyph = bytes(_load_font().getmask("\U0010ffff"))
    return "".join(
        each
        for each in sorted(set("".join(normalize_characters(text).split())))
        if bytes(_load_font().getmask(each)) == missing_glyph
    )


def draw_confusion_matrix(labels: Sequence[str], counts: Sequence[Sequence[int]]) -> Image.Image:
    """Rows are true labels and columns predictions. A cell is shaded by its share of the row."""
    names = [
        "\n".join(wrap(f"{number}. {normalize_characters(label)}", NAME_WIDTH, max_lines=2, placeholder="…"))
        for number, label in enumerate(labels[:MAX_CLASSES], 1)
    ]
    legend = "rows: true label\ncolumns: predicted"
    if len(labels) > MAX_CLASSES:
        legend += f"\nfirst {MAX_CLASSES} of {len(labels)} labels"
    header_size = 2 * MARGIN + int(max(map(_load_font().getlength, "\n".join([legend, *names]).split("\n"))))
    image_size = header_size + CELL_SIZE * len(names) + MARGIN

    image = Image.new("RGB", (image_size, image_size), "white")
    draw = ImageDraw.Draw(image)
    # Column labels are a rotated copy of the row labels.
    for row, name in enumerate(names):
        draw.text((MARGIN, header_size + CELL_SIZE * (row + 0.5)), name, "black", _load_font(), anchor="lm")
    rotated = image.crop((0, header_size, header_size, image_size)).rotate(90, expand=True)
    image.paste(rotated, (header_size, 0))
    draw.text((MARGIN, MARGIN), legend, "dimgray", _load_font())
    for row, line in enumerate(counts[: len(names)]):
        total = max(1, sum(line))
        for column, count in enumerate(line[: len(names)]):
            share = count / total
            left, top = header_size + CELL_SIZE * column, header_size + CELL_SIZE * row
            shade = tuple(round(255 - share * depth) for depth in (235, 175, 95))
            draw.rectangle((left, top, left + CELL_SIZE, top + CELL_SIZE), shade, "lightgray")
            if count:
                text_colour = "white" if share > 0.6 else "black"
                draw.text(
                    (left + CELL_SIZE / 2, top + CELL_SIZE / 2),
                    str(count),
                    text_colour,
                    _load_font(),
                    anchor="mm",
                )
    return image
