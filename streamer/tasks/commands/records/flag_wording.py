"""The words that a flag of the model's output refers to. They give the field's span."""

import re

FLAG_WORDING = {
    name: re.compile(pattern)
    for name, pattern in {
        "receipt": "(?<=[自从])[接收]到?[本此]?(?:调度)?命?令|[接收]到?[本此]?(?:调度)?命?令(?=之?时?起)",
        "further_order": "[至到](?:接到)?(?:另[有行]?(?:调度)?(?:命?令|通知|指示)|(?:新的?|后续|下一)命令)",
        "daily": "每[日天晚夜]|逐日",
        "passenger": "旅客列车|客运列车|客[车列]",
        "freight": "货[物运]列车|货[车列]",
        "multiple_unit": "动车组?|高铁列车",
        "adjacent": "邻线|相邻|另一[条侧]?(?:正|股)?线|对向线",
        "both_tracks": "[双两]线|双方?向|两个?方向|两条正?线|本线[及和与、]?邻线",
    }.items()
}
