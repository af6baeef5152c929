"""Network files as people save them."""

from pathlib import Path

import pytest
from openpyxl import Workbook

from streamer.errors import SetupError
from streamer.state.orders.network_file import read_network_file
from tests.orders.builders import NETWORK

EXAMPLE = Path(__file__).parents[2] / "examples" / "network.csv"


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, encoding="utf-8"):
        (tmp_path / "京广线.csv").write_text(text, encoding=encoding)
        return read_network_file(tmp_path / "京广线.csv").lines

    return write_and_read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_encodings_and_separators(read_text, encoding, separator):
    text = EXAMPLE.read_text(encoding="utf-8").replace(",", separator).replace("\n", "\r\n")
    assert read_text(text, encoding) == NETWORK.lines


@pytest.mark.parametrize(
    "text",
    [
        "车站里程表,,,\n\n序号,站名,里程（km）,单/双线,速度(km/h),线名\n1,许昌站,760,复线,160km/h,京广线\n"
        "2,临 颍,785km000m,,,\n3,孟庙,Ｋ８０８＋０００,同上,160/120,\n4,漯河,815.0,2,160,\n制表人：李\n",
        'Station,km_m,Double Track,Line Speed\n许昌,760000,yes,160\n临颍,"785,000",TRUE,160\n'
        "Station,km_m,Double Track,Line Speed\n孟庙,808000,是,160\n漯河,K815,1,160\n",
    ],
)
def test_titles_notes_repeated_cells_and_spellings(read_text, text):
    assert read_text(text) == NETWORK.lines


def test_unrecognized_column_is_reported(read_text, caplog):
    read_text("序号,车站,位置\n1,许昌,760\n")
    assert "skipped the columns '位置'" in caplog.text


def test_workbook_with_a_sheet_for_each_line_and_merged_cells(tmp_path):
    workbook = Workbook()
    workbook.active.append(["填表说明"])
    sheet = workbook.create_sheet("京广线")
    sheet.append(["车站", "中心里程", "单双线", "允许速度"])
    for station in NETWORK.lines[0]["stations"]:
        sheet.append([station["name"], station["km_m"] / 1000, "双线", 160])
    sheet.merge_cells("C2:C5")
    branch = workbook.create_sheet("孟宝线")
    for row in (["站名"], ["孟庙"], ["平顶山东"]):
        branch.append(row)
    workbook.save(tmp_path / "network.xlsx")
    network = read_network_file(tmp_path / "network.xlsx")
    assert network.lines[0] == NETWORK.lines[0]
    assert [path.line for path in network.find_paths("平顶山东", "孟庙", "孟宝铁路")] == ["孟宝线"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("名字,里程\n许昌,760\n", "no header row has a station column"),
        ("车站,里程\n", "has no stations"),
        ("车站,里程\n许昌,760000\n", r"line 2: .* name the column 里程\(m\)"),
        ("车站,里程\n许昌,K760+1500\n", "line 2: the post"),
        ("车站,里程\n许昌,760,5\n", "line 2: the row has 3 cells"),
        ("车站,里程,速度\n,760,160\n", "line 2: the station is empty"),
        ("车站,单双线\n许昌,上行\n", "line 2: the tracks"),
        ("车站,速度\n许昌,1600\n", "line 2: the speed"),
        ("车站,里程\n许昌,760\n漯河,815\n临颍,785\n", "out of order between 漯河 and 临颍"),
        ("车站\n许昌\n孟宝线\n车站\n孟庙\n", "line 3: '孟宝线' is not a station"),
        ("车站\n许昌\n许昌站\n", "许昌 twice"),
    ],
)
def test_bad_file_is_refused_with_its_cause(read_text, text, message):
    with pytest.raises(SetupError, match=message):
        read_text(text)
