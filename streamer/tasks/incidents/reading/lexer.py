"""Marks every quantity and every word of harm in a report. The tagger decides what each one means."""

import re

from streamer.tasks.incidents.reading.roles import Role
from streamer.text.numerals import CHINESE_DIGITS as _DIGIT

_COUNTERS = "人名辆节台位个死亡伤男女具口条组"
_ARABIC = r"(?:[0-9]{1,3}(?:,[0-9]{3}(?![0-9次])){1,4}|[0-9]{1,12})(?:\.[0-9]{1,6})?"
_CHINESE = rf"(?:[上数][十百千万亿]|[{_DIGIT}十拾廿百千几])[{_DIGIT}十拾百佰千仟几]{{0,8}}"
_NUMBER = rf"(?:{_ARABIC}|{_CHINESE}(?:点[{_DIGIT}]{{1,3}}(?=[万亿]|个?小时))?)"
_MULTIPLIER = r"[余多来]?(?:[十百千个]?[万亿W]|[百千])"
VALUE = rf"{_NUMBER}(?:{_MULTIPLIER}(?:零?{_NUMBER}[百千]?(?![0-9{_COUNTERS}]))?){{0,2}}[余多来]?"
_RANGE_SIGN = r"(?:[至到~]|--?)"
RANGE_LINK = rf"(?:[{_COUNTERS}元]|号?车厢?|号)?起?{_RANGE_SIGN}第?"

_SMALL = rf"(?:[0-9]{{1,2}}(?![0-9])|[{_DIGIT}十]{{1,3}})"
_HOURS = r"(?:小时|钟头|(?<=[个半])(?:点儿?|钟)|HOURS?|HRS?|H(?![A-Z]))"
_MINUTES = r"(?:分钟|分(?![之相析别离])|MINS?)"
_BARE_MINUTES_END = r"(?:M(?![A-Z])|(?=[,。;才后]|$))"  # 2H30M, 一小时四十
_SPREAD = rf"{_NUMBER}(?:{_RANGE_SIGN}{_NUMBER})?[余多来]?"
DURATION = (
    rf"(?=[0-9{_DIGIT}十拾百半几数上])(?:(?P<days>{_SPREAD})个?(?:天(?!窗)|昼夜)(?P<half_day>半(?![小个]))?[零又]?)?"
    rf"(?:(?:(?P<hours>{_SPREAD})个?(?P<and_half>半)?[多来]?|(?P<half>半)个?多?){_HOURS}(?P<then_half>半)?[零又]?)?"
    rf"(?:(?P<quarters>[一两三])刻钟?|(?P<minutes>{_SPREAD})(?:{_MINUTES}|(?(hours){_BARE_MINUTES_END}|(?!))))?"
    r"(?(hours)|(?<=[天夜半时头点儿HRSN钟分刻]))"
)
DATE = (
    r"(?:(?P<iso_year>(?:19|20)[0-9]{2})[-/.](?P<iso_month>[0-9]{1,2})[-/.](?P<iso_day>[0-9]{1,2})[ T]?"
    rf"|(?:(?P<year>[0-9]{{4}})年)?(?:(?P<month>{_SMALL})月)?(?P<day>{_SMALL})(?:日|号(?(month)|(?=[凌早上中下晚夜])))"
    r"|(?P<relative_day>[次翌隔当今昨前][日天]|第[二2三3][天日]|[次今昨](?=[晨早晚夜])))"
)
CLOCK = (
    rf"(?P<day_part>凌晨|[清早]?晨|早上?|[上中下晌]午|午后|傍晚|晚[上间]?|[深半]?夜[间里]?)?(?P<hour>{_SMALL})"
    rf"(?:[时点](?:(?P<minute>{_SMALL})(?![{_COUNTERS}道号列起直次万]|[0-9])(?P<quarter>刻)?分?|(?P<half_past>半))?"
    r"|:(?P<digits>[0-9]{2})(?![0-9])(?::[0-9]{2})?分?)"
)


def _remove_groups(pattern: str) -> str:
    """Keeps the groups that conditionals refer to."""
    return re.sub(r"\(\?P<(?!hours>|month>)\w+>", "(?:", pattern)


# In order of priority, so that the 20分 of 3时20分 is no duration, and the 5 of K5+200 is no count.
_QUANTITY = re.compile(
    rf"(?=[0-9A-Z{_DIGIT}十拾廿百千几半数次翌隔当今昨前第凌清晨早上中下晌午傍晚深夜])"
    rf"(?:(?P<time>{_remove_groups(DATE)}|(?!{_CHINESE}点[{_DIGIT}]+[万亿个小]){_remove_groups(CLOCK)})"
    rf"|(?P<duration>{_remove_groups(DURATION)})"
    r"|(?P<code>[A-Z]+[0-9][0-9A-Z+]*)"
    rf"|(?P<number>{VALUE}(?:(?<!几){RANGE_LINK}{VALUE}(?![时点:日月0-9]))?[{_COUNTERS}元]?))"
)

# Generous by design: a word that the tagger leaves in scope must be backed by a fact, or it causes review.
HARM_WORDS = re.compile(
    r"(?P<DEATHS>死亡|[身阵]亡|遇难|罹难|丧生|殉职|牺牲|致死|[撞轧压砸烧电摔炸挤]死|死[者难]|不治|丧命|毙命|殒命|[尸遗]体|无生命体征|抢救无效)"
    r"|(?P<SERIOUS_INJURIES>重伤|危重|截肢|生命危险|伤势[较严]?重)"
    r"|(?P<INJURIES>[受负]伤|伤[者员]|[撞轧压砸烧烫摔炸挤灼]伤)"
    r"|(?P<CASUALTIES>伤亡|死伤)"
    r"|(?P<MISSING>失[踪联]|被[困埋]|下落不明)"
    r"|(?P<LOSS_YUAN>经济损失)"
    r"|(?P<DERAILED>脱[轨线](?!器)|掉道|颠覆)"
    r"|(?P<INTERRUPTION_MINUTES>中断[^,。;]{0,6}(?:行车|线路|运输|交通)|(?:行车|线路?|铁路|运输|交通)中断|断道|恢复通车|抢通)"
    r"|(?P<COACHES_DETACHED>[摘甩][下车掉])"
    r"|(?P<COACHES_HEAVILY_DAMAGED>大破)"
)


def find_quantities(text: str) -> list[re.Match[str]]:
    """Returns each date, time, duration, code and number. `lastgroup` names the kind."""
    return list(_QUANTITY.finditer(text))


def get_harm_role(word: re.Match[str]) -> Role:
    return Role[str(word.lastgroup)]
