"""Builds office files in memory."""

import io
import zipfile
from pathlib import Path

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl import Workbook

FILES = Path(__file__).with_name("files")


def serialize_document(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def build_workbook(**sheets):
    workbook = Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return workbook


def build_xlsx(rows, *merged_ranges):
    workbook = build_workbook(表=rows)
    for merged_range in merged_ranges:
        workbook["表"].merge_cells(merged_range)
    return serialize_document(workbook)


def build_csv(rows):
    width = max(map(len, rows))
    padded = ([*row, *[None] * (width - len(row))] for row in rows)
    return "\n".join(",".join("" if cell is None else str(cell) for cell in row) for row in padded)


def add_table(container, rows):
    table = container.add_table(len(rows), max(map(len, rows)))
    for row, values in zip(table.rows, rows, strict=True):
        for cell, value in zip(row.cells, values, strict=False):
            cell.text = "" if value is None else str(value)
    return table


def build_docx(*blocks):
    """A block is a list of rows, a paragraph's text, or an XML element of the body."""
    document = docx.Document()
    for block in blocks:
        if isinstance(block, list):
            add_table(document, block)
        elif block.startswith("<"):
            document.element.body[-1].addprevious(
                parse_xml(f"<w:body {nsdecls('w', 'r', 'a')}>{block}</w:body>")[0]
            )
        else:
            document.add_paragraph(block)
    return serialize_document(document)


def replace_in_package(content, *replacements):
    """Replaces each (old, new) pair in the names and the contents of the parts. Each must occur."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = [(name.encode(), archive.read(name)) for name in archive.namelist()]
    for old, new in replacements:
        assert any(old.encode() in data for _, data in parts), old
        parts = [tuple(each.replace(old.encode(), new.encode()) for each in part) for part in parts]
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in parts:
            archive.writestr(name.decode(), data)
    return file.getvalue()
