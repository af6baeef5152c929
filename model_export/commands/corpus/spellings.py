"""Generates random values in the formats that dispatchers use."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from random import Random

from streamer.tasks.commands.preprocessing.marks import find_marks
from streamer.text.jieba_tokenizers import Tokenizer

STATIONS = Path(__file__).with_name("stations.txt")
ISSUED_ON = date(2026, 6, 15)

_BUREAUS = (
    "北京 上海 广州 郑州 武汉 西安 济南 沈阳 哈尔滨 太原 南昌 成都 昆明 兰州 乌鲁木齐 南宁 呼和浩特".split()
)
_DEPOTS = (
    "机务段 动车段 车辆段 供电段 工务段 电务段 客运段 车务段 高铁基础设施段 工务机械段 桥工段 通信段".split()
)
_PROVINCES = "京沪广哈九陇海昆郑徐兰新成渝汉宜胶济沈大津秦石太包焦柳宁杭深贵南合福青藏宝湘黔襄西长白"
_STOCK = (
    "CRH1A CRH2A CRH2E CRH3C CRH5A CRH5G CRH6A CRH380A CRH380AL CRH380B CRH380BG CRH380BL CRH380D".split()
)
_STOCK += "CR400AF CR400BF CR400AF-A CR400BF-Z CR300AF CR300BF CR200J CRH380BJ-A CRH2J".split()
_CARS = "ZE ZY ZYS ZES ZEC YZ YW RW CA XL KD".split()
# Filler words must not contain a mark, or a character that expresses an order.
_ORDER_CHARACTERS = set("停封限降恢取救退甩挂")


@cache
def load_stations() -> list[str]:
    return STATIONS.read_text(encoding="utf-8").split()


@cache
def load_common_words() -> list[str]:
    """Returns the frequent words of jieba's dictionary, for use as filler text."""
    with Tokenizer().get_dict_file() as dictionary:
        rows = [line.decode().split() for line in dictionary]
    return [
        word
        for word, count, _ in rows
        if int(count) > 400 and not _ORDER_CHARACTERS & set(word) and not find_marks(word)
    ]


def generate_filler(random: Random) -> str:
    return "".join(random.choices(load_common_words(), k=random.choice((1, 1, 2, 2, 3))))


def generate_base_place_name(random: Random) -> str:
    if random.random() < 0.62:
        return random.choice(load_stations())
    if random.random() < 0.3:
        return (
            "".join(generate_filler(random)[0] for _ in range(random.choice((2, 2, 3)))).strip(
                "站至到间开在和及"
            )
            or "青岭"
        )
    # Freight stations and junctions are in no list, but are made of the same characters.
    return "".join(
        random.choice(random.choice(load_stations())) for _ in range(random.choice((2, 2, 3, 3, 4)))
    )


def generate_place_name(random: Random) -> str:
    name = generate_base_place_name(random)
    if random.random() < 0.8:
        return name
    yards: tuple[str, ...] = (
        "高速场",
        "城际场",
        "普速场",
        "".join(random.sample(_PROVINCES, 2)) + "场",
        "Ⅱ场",
        "站高速场",
    )
    yards += ("站Ⅲ场", "动车所I场", "2号线路所", "北", "东", "西", "南")
    return name + random.choice(("动车所", "动车所", "动车所", "线路所", "线路所", "所", *yards))


def generate_organisation(random: Random) -> str:
    bureau = random.choice(_BUREAUS)
    endings = ("局", "局", "局", "局集团公司", "局集团公司", "铁路局")
    return random.choice(
        [bureau + ending for ending in endings]
        + [random.choice(load_stations()) + random.choice(_DEPOTS) for _ in range(3)]
        + [random.choice(("青藏公司", "青藏集团", "广铁集团", "国铁集团", generate_filler(random) + "公司"))]
    )


def generate_line_name(random: Random) -> str:
    endings = ("线", "线", "线", "高速线", "高铁", "客专线", "联络线", "城际")
    return "".join(random.sample(_PROVINCES, 2)) + random.choice(endings)


def generate_train_number(random: Random) -> str:
    prefix = random.choice(("G", "G", "G", "D", "C", "K", "K", "Z", "T", "0G", "DJ", "FK", "", "", "00"))
    digits = str(
        random.randint(1001, 58998) if not prefix else random.randint(11, 998 if prefix == "00" else 9898)
    )
    other = str(int(digits) + random.choice((1, 3, -1, -3)))
    if random.random() < 0.3 and len(other) == len(digits):
        shared = next(
            index for index, pair in enumerate(zip(digits, other, strict=True)) if len(set(pair)) > 1
        )
        return f"{prefix}{digits}/{other[shared:]}"
    return prefix + digits


def generate_train_chain(random: Random) -> str:
    return random.choice("-—－").join(generate_train_number(random) for _ in range(random.randint(1, 5)))


def _format_day(random: Random, day: date, year_share: float) -> str:
    year = f"{day.year}年" if random.random() < year_share else ""
    return (
        f"{year}{day.month:02}月{day.day:02}日"
        if random.random() < 0.15
        else f"{year}{day.month}月{day.day}日"
    )


def generate_date(random: Random) -> str:
    return _format_day(random, ISSUED_ON + timedelta(random.randint(0, 60)), 0.6)


def generate_dates(random: Random) -> str:
    first = ISSUED_ON + timedelta(random.randint(0, 60))
    later = first + timedelta(random.randint(1, 20))
    if random.random() < 0.55:
        return _format_day(random, first, 0.6)
    second = (
        f"{later.day}日"
        if later.month == first.month and random.random() < 0.4
        else _format_day(random, later, 0.1)
    )
    return _format_day(random, first, 0.6) + random.choice("至至至-～、") + second


def generate_time(random: Random) -> str:
    hour, minute = random.randrange(24), random.randrange(60)
    return random.choice(
        (f"{hour}:{minute:02}", f"{hour}时{minute:02}分", f"{hour}：{minute:02}", f"{hour}时")
    )


def generate_kilometre_post(random: Random) -> str:
    km, metres = random.randrange(2000), random.randrange(20) * 50
    return random.choice(
        (f"K{km}+{metres:03}", f"{km}km{metres:03}m", f"{km}公里{metres}米", f"K{km}+{metres:03}m")
    )


def generate_stock(random: Random) -> str:
    units = "+".join(str(random.randint(1001, 5999)) for _ in range(random.choice((1, 1, 1, 2))))
    return random.choice(_STOCK) + random.choice("---- ") + units


def generate_timetable(random: Random) -> str:
    def generate_stop_time() -> str:
        return f"{random.randrange(24)}:{random.randrange(60):02}"

    stops = [f"{generate_place_name(random)}{generate_stop_time()}开"]
    stops += [
        f"{generate_place_name(random)}{generate_stop_time()}/{random.randrange(10, 60)}"
        for _ in range(random.randrange(3))
    ]
    stops.append(f"{generate_place_name(random)}{random.choice(('', '', '16日'))}{generate_stop_time()}到")
    if random.random() < 0.15:  # some timetables have remarks, and reach the model as separate words
        stops[random.randrange(len(stops))] += random.choice(
            (f"({generate_filler(random)})", generate_filler(random), "后入库")
        )
    return random.choice("，，、").join(stops)


def generate_route(random: Random) -> str:
    steps = [
        random.choice((generate_line_name, generate_place_name))(random) for _ in range(random.randint(2, 6))
    ]
    return random.choice(("经", "经", "经由")) + random.choice("、、-").join(steps)


def generate_consist(random: Random) -> str:
    cars = [f"{random.choice(_CARS)}{random.randint(1, 6)}（{random.randint(16, 118)}）" for _ in range(4)]
    return "、".join(cars)


def generate_tracks(random: Random) -> str:
    names = [
        random.choice((*"ⅠⅡⅢⅣ", "II", *map(str, range(1, 25)))) for _ in range(random.choice((1, 1, 1, 2)))
    ]
    return random.choice(("道、", "、", "道及")).join(names) + "道"


def generate_switches(random: Random) -> str:
    names = [str(random.randint(1, 130)) for _ in range(random.choice((1, 1, 1, 2)))]
    return random.choice(("号、", "、", "/")).join(names) + random.choice("号号#") + "道岔"


def _create_number_generator(low: int, high: int, form: str = "{}") -> Callable[[Random], str]:
    return lambda random: form.format(random.randint(low, high))


type Spellings = dict[str, Callable[[Random], str]]  # by slot letter

SPELLINGS: Spellings = {
    "D": _create_number_generator(2, 30, "{}天"),
    "N": lambda random: random.choice(("首列", "第一列", "第二列", "第三列", "首趟", "第1列", "第2列")),
    "T": generate_tracks,
    "W": generate_switches,
    "a": lambda random: random.choice(_BUREAUS),
    "b": generate_timetable,
    "c": lambda random: random.choice(
        (_create_number_generator(100000, 999999), _create_number_generator(600000, 699999, "0{}"))
    )(random),
    "d": generate_dates,
    "e": generate_date,
    "f": _create_number_generator(400, 1300),
    "g": generate_consist,
    "h": generate_time,
    "i": _create_number_generator(1, 15, "第{}项"),
    "j": lambda random: (
        random.choice(("DF4B", "DF8B", "HXD3C", "SS9", "GC")) + f"-{random.randint(1000, 6000)}"
    ),
    "k": generate_kilometre_post,
    "l": generate_line_name,
    "m": generate_train_chain,
    "n": lambda random: str(random.randint(101, random.choice((999, 9999, 59999)))),
    "o": generate_organisation,
    "p": generate_place_name,
    "q": generate_route,
    "r": lambda random: random.choice(("上行", "上行", "下行", "下行", "上下行")),
    "s": generate_stock,
    "t": generate_train_number,
    "u": lambda random: f"{random.uniform(15, 900):.1f}",
    "v": lambda random: f"{random.randint(3, 62) * 5}{random.choice(('km/h', 'km/h', 'KM/H', '公里/小时'))}",
    "w": generate_filler,
    "x": _create_number_generator(1, 30),
    "y": lambda random: random.choice(_STOCK),
    "z": _create_number_generator(2014, 2026),
}
