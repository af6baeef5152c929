"""Parses the values that narrow an order: lines, tracks, switches, ordinal trains and durations."""

import re

# Line names are abbreviated from the provinces and cities at their ends.
_LINE_CHARACTER = (
    "[京津沪渝冀晋辽吉黑苏浙皖闽赣鲁豫鄂湘粤桂琼川黔滇藏陕甘青宁新蒙广深港珠哈九陇海昆郑徐兰成汉宜胶济沈"
    "大秦石太包焦柳杭贵南合福宝襄西长白侯月孟漯阜菏兖日洛湛怀邯黄朔神银中武安康达万遂内六水盘丹锦承张呼"
    "集二齐佳牡绥滨洲北图珲梅龙厦温甬台金衢昌景池铜芜淮蚌连盐镇扬泰烟威荣潍莱临枣德衡商周许平驻信荆岳常"
    "益娄邵永韶汕茂肇佛惠河钦防玉凭百丽蓉绵乐雅拉林格库喀乌奎伊敦酒嘉张延榆蒲同原瓦唐山保霸雄廊鹰向莆漳"
    "泉赤通辽四抚营鞍本凌朝叶萧宣杭黎株吉咸十巴遵毕曲楚香和若哈密额干定邢沧聊宿亳]"
)
LINE_PATTERN = (
    rf"(?:广深港|沪汉蓉|商合杭|杭福深|{_LINE_CHARACTER}{{2}})"
    r"(?:(?:高速|高铁|客专|城际|客运专|铁路)?线(?!路)|(?:高速铁路|高铁|客专|城际)(?![场站]|[^,。;至间]{0,4}段))"
)
_TRACK_NAME = r"(?:\d{1,2}|[Ⅰ-Ⅻ]|[IVX]{1,4})"
TRACKS_PATTERN = (
    rf"(?<![A-Z\d]){_TRACK_NAME}(?:(?:道?[、及和与至~-]|[,/]){_TRACK_NAME}){{0,20}}股?道(?![岔口床路])"
)
SWITCHES_PATTERN = r"(?<![A-Z\d])\d{1,4}(?:[号#]?(?:道岔)?[、/及和与]\d{1,4}){0,20}[号#]?道岔"
NTH_TRAIN_PATTERN = r"首[列趟]|第[一二三四五1-5][列趟]"
DURATION_PATTERN = r"(?<![第\d每隔])(?:(?:\d{1,3}|[一二两三四五六七八九十]{1,3})天(?![窗气])|[一两]周)"

_TRACK_OR_RANGE = re.compile(rf"(\d+)道?[至~-](\d+)|{_TRACK_NAME}")
_DIGITS = dict(zip("一二三四五六七八九", range(1, 10), strict=True)) | {"两": 2, "首": 1}


def parse_tracks(text: str) -> list[str]:
    """`3至5道、Ⅱ道` is 3, 4, 5 and Ⅱ."""
    tracks: list[str] = []
    for match in _TRACK_OR_RANGE.finditer(text):
        if match[1]:
            first, last = sorted(map(int, match.groups()))
            tracks += map(str, range(first, last + 1))
        else:
            tracks.append(match[0])
    return tracks


def parse_switches(text: str) -> list[str]:
    return re.findall(r"\d+", text)


def parse_nth_train(text: str) -> int:
    return _parse_count(text[:-1].removeprefix("第"))


def parse_duration_days(text: str) -> int:
    return _parse_count(text[:-1]) * (7 if text.endswith("周") else 1)


def _parse_count(text: str) -> int:
    if text.isdecimal():
        return int(text)
    tens, ten, units = text.rpartition("十")
    return (_DIGITS.get(tens, 1) * 10 if ten else 0) + _DIGITS.get(units, 0)
