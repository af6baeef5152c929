"""The words that order each kind of action. They support the model's kinds, and never choose one."""

import re

_ORDER_WORDS = {
    "suspend": "停运|停开|停止|暂停|取消|不再|不开|不予|停",
    "resume": "恢复|复开|重新|取消|撤|不再|解除|照常|停[运开]",
    "add": "加开|增开|开行|回送|试运|开|车",
    "change_stock": "改|换|担当|替|变更|调整|重联|单组",
    "terminate": "终止|终到|运行[至到]|止|折返|终点|到|至",
    "change_origin": "始发|起点|开|发",
    "attach": "[挂加增扩]",
    "detach": "[甩摘减解欠]",
    "divert": "迂回|绕|改经|改走|改道|改由|[径经]路",
    "standby": "备",
    "shunt": "车|辆",
    "ticketing": "票|售|席|预留|使用",
    "revoke": "取消|作废|撤|废止|收回|停止执行|不再执行|终止|失效|注销",
    "amend": "更正|变更|改|订正|修正|调整|补充|误|应为",
    "block": "封|禁止|停止|停用|中断",
    "reopen": "开通|解除|解封|恢复|开放|封锁|放行",
    "speed_limit": "限速|慢行|速度|超过|减速|限|速|运行",
    "lift_speed_limit": "取消|解除|恢复|撤|限速|慢行|常速|速度",
    "rescue": "救援|拖回|拉回|起复",
    "enter_blocked": "进入|驶入|开入|封锁",
    "telephone_block": "电话|停基|改电|路票",
    "restore_block": "闭塞|复基|停基改电",
    "reverse_running": "[反逆]",
    "single_line": "单线|双向|一线",
    "restore_double_line": "[双单复]线|正方向",
    "lower_pantograph": "弓",
    "raise_pantograph": "弓",
    "power_off": "[停断]电|电",
    "power_on": "[送供]电|合闸|电",
    "works": "施工|维修|天窗|作业|[修检换整]|清筛|捣固|打磨|处理|上道",
    "extend_works": "延|推迟",
    "bad_weather": "天气|辨认|恶劣|雾天",
    "normal_weather": "恢复|正常|取消|解除|停止|不再|天气",
    "extra_stop": "停",
    "back_up": "退|返回|倒",
    "station_control": "站控|车站控制|非常",
    "restore_ctc_control": "自律|中心|CTC|站控|调度集中",
    "onboard_mode": "模式|隔离|目视|CTCS|LKJ|ATP|C[0-3]|[等0-3]级",
    "change_track": "改|变更|调整|换",
    "skip_stop": "通过|不停|停[站车靠点]|越行",
    "calling_on": "引导",
    "shunt_beyond_limit": "出站|站界|越站",
}
ORDER_WORDS = {kind: re.compile(pattern) for kind, pattern in _ORDER_WORDS.items()}
# The verbs that a neighbouring word could negate.
ORDER_VERB = re.compile(
    "停运|加开|开行|恢复|封锁|开通|限速|[停送供]电|[降升]弓|退行|加挂|迂回|反方向|临时停车|取消|解除|改[为按用]"
)
