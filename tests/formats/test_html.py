import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.errors import SetupError

LEDGER = """<html><head><title>导出</title><style><!-- .old {text-decoration: line-through} --></style>
<!--[if gte mso 9]><xml><x:Name>表</x:Name></xml><![endif]--></head><body><table>
<tr><td colspan=4>单位：万元
<tr><th rowspan=2>事故概况<th colspan=2>伤亡<th rowspan=2>损失
<tr><td>死亡</td><td>重伤</td></tr>
<tr><td>甲站货物列车
  脱轨。<br>已起复。<td><font class=old>1</font>2<td>&nbsp;<td>600
<tr style='display:none'><td>乙站调车冲突。
</table></body></html>"""


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_a_ledger_exported_as_html_is_read(read_texts, caplog, encoding):
    assert read_texts(LEDGER.encode(encoding), "f.xls") == [
        "甲站货物列车脱轨。\n已起复。\n伤亡 死亡：2\n损失：600万元"
    ]
    assert "skipped the struck, hidden or deleted text" in caplog.text


def test_a_document_keeps_its_paragraphs_and_list_numbers(read_texts):
    page = "<!DOCTYPE html><h1>客调命令</h1><p>第1号<ol start=2><li>限速<del>1</del>60km/h<li>停运<img></ol>"
    text, error = read_texts(page, "f.doc", task="commands")
    assert text == "客调命令\n第1号\n2. 限速60km/h\n3. 停运"
    assert "a picture" in error


@pytest.mark.parametrize(
    ("name", "page", "cause"),
    [
        ("f.xls", "<table><tr><td>事故概况<tr><td>甲站", "ends inside a table"),
        ("f.xls", "<html><frameset>", "in other files"),
        ("f.xls", "<table><col style='display:none'></table>", "hidden columns"),
        ("f.xls", "<style>tr.old td {display:none}</style>", "complex rules"),
        ("f.xls", "<table><td>" * 17, "nested"),
        ("f.xls", "<?xml version='1.0'?><Workbook/>", "XML"),
        ("f.txt", "<html>甲站", r"\.html"),
    ],
)
def test_html_that_could_be_misread_is_refused(read_texts, name, page, cause):
    with pytest.raises(SetupError, match=cause):
        read_texts(page, name)


TAGS = [f"<{slash}{tag}>" for tag in "tr td p b ol li div".split() for slash in ("", "/")]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*TAGS, "<td rowspan=2 colspan=2>", "<table>", "</table>", "甲"]), max_size=15)
)
def test_misnested_tags_lose_no_text(read_texts, parts):
    page = f"<html>甲{''.join(parts)}{'</table>' * 15}"
    assert read_texts(page, "f.doc", input_format="whole")[0].count("甲") == page.count("甲")
