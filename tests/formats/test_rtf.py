import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.errors import SetupError

FONTS = r"{\fonttbl{\f0\fcharset134 \'cb\'ce\'cc\'e5;}{\f1\fcharset0 Arial;}{\f2\fcharset2 Wingdings 2;}}"


def build_rtf(body, code_page=936):
    return rf"{{\rtf1\ansi\ansicpg{code_page}\deff0{FONTS}{body}}}".encode("gb18030")


def escape_bytes(text):
    return "".join(f"\\'{code:02x}" for code in text.encode("gb18030"))


def escape_code_units(text):
    return "".join(f"\\u{code}?" for code in memoryview(text.encode("utf-16-le")).cast("h"))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"\'cd" + "\r\n" + r"\'a3\'d4\'cb", "停运"),  # a line break inside a character
        (r"\'84\\", b"\x84\\".decode("gbk")),  # its second byte is a backslash
        (r"\uc2\u20572\'cd\'a3\u-28720\'d4\'cb", "停运"),
        (r"30{\f1\hich\'b0}C", "30°C"),
        (r"1{\strike 2\strike0 3}{\v 4\plain 5}{\deleted 6\par }7{\striked1 8}", "1357"),
        (r"{\*\generator x;}{\info{\title x}}a{\*\unknown\bin3 }}}}b", "ab"),
        (r"{\field{\*\fldinst REF x}{\fldrslt G1}}\{\}", "G1{}"),
        (r"{\f2 R}a{\field{\*\fldinst SYMBOL 163 \\f " + '"Wingdings 2"' + r"}{\fldrslt}}b", "☑a□b"),
        (r"a{\strike b{\shp{\*\shpinst{\sp{\sn x}{\sv 1}}{\shptxt c}}}{\footnote\plain d}}", "a\nc"),
        (r"a{\deleted{\shp{\*\shpinst{\shptxt\plain b}}}}", "a"),
        (r"{\pntext 1.\tab}{\*\pn\pnlvlbody{\pntxta .}}5km\par", "1. 5km"),
        (
            r"\trowd\cellx9\cellx20\intbl a\cell b\cell\row\trowd\trleft9\cellx20 c\cell\row\pard d",
            "a|b|\n|c|\nd",
        ),
    ],
)
def test_rtf_constructs(read_texts, body, expected):
    assert read_texts(build_rtf(body), task="commands") == [expected]


def test_the_font_charset_overrides_the_code_page(read_texts):
    assert read_texts(build_rtf(escape_bytes("停运"), 1252)) == ["停运"]


@pytest.mark.parametrize("body", [r"a\'cd b", r"a{\object{\*\objdata 00}{\result b}}"])
def test_undecodable_content_is_an_error_row(read_rows, body):
    assert read_rows(build_rtf(body)) == ["unread_content"]


def test_a_second_document_in_the_file_is_not_dropped_silently(read_rows):
    assert read_rows(build_rtf("a") + b"\r\n\0") == [(None, "a", None)]
    assert read_rows(build_rtf("a") + build_rtf("b")) == [(None, "a", None), "unread_content"]


def test_group_nesting_has_a_limit(read_rows):
    with pytest.raises(SetupError, match="nested more than"):
        read_rows(build_rtf("{" * 2000))


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.text("停运𠮷G1{}\\", min_size=1),
            st.sampled_from([escape_bytes, escape_code_units]),
            st.sampled_from(["b", "strike", "v", "deleted"]),
        )
    )
)
def test_exactly_the_live_runs_are_read(read_texts, runs):
    body = "".join(f"{{\\{word} {escape(text)}}}" for text, escape, word in runs)
    assert read_texts(build_rtf(f"a{body}")) == ["a" + "".join(text for text, _, word in runs if word == "b")]


@pytest.mark.parametrize("font", [r"\f1 ", r"\f1\hich\af1 ", r"\f1\dbch\af0 ", r"\f9 "])
@pytest.mark.parametrize("code_page", [936, 1252])
def test_gbk_is_read_in_any_font(read_texts, font, code_page):
    assert read_texts(build_rtf(font + escape_bytes("甲站停运"), code_page)) == ["甲站停运"]


def test_signs_in_a_western_font_are_not_read_as_gbk(read_texts):
    assert read_texts(build_rtf(r"\f1 30\'b0C\'97\'97\'85\'85")) == ["30°C——……"]


def test_the_unicode_alternative_of_a_group_is_read(read_texts):
    assert read_texts(build_rtf(rf"{{\upr{{??}}{{\*\ud{{{escape_code_units('甲站')}}}}}}}a")) == ["甲站a"]


def test_text_after_an_extra_closing_brace_is_an_error_row(read_texts):
    text, error = read_texts(build_rtf("甲站停运。}乙站停运。"))
    assert text == "甲站停运。"
    assert "after the end of the document" in error
    assert read_texts(build_rtf("a") + b"\r\n\0\xff") == ["a"]
