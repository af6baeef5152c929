"""The encoding of each input topic. Older CTC and TDCS gateways send GB18030."""

from streamer.errors import SetupError
from streamer.pipeline.topics import Topics

# GB18030 contains GBK and GB2312, and senders that declare those often go beyond them.
ENCODINGS = {
    **dict.fromkeys(("utf-8", "utf8"), "utf-8"),
    **dict.fromkeys(("gb18030", "gbk", "gb2312"), "gb18030"),
    **{name: name for name in ("utf-16", "utf-16-le", "utf-16-be")},
}


def parse_input_encodings(setting: str, topics: Topics) -> dict[str, str]:
    """By task. `setting` is "gb18030" for every input, or a list such as "commands=gb18030"."""
    task_by_name = {name: task for task, topic in topics.inputs.items() for name in (task, topic)}
    encoding_by_task = {}
    for item in filter(str.strip, setting.split(",")):
        name, _, encoding = (part.strip() for part in item.rpartition("="))
        if encoding.lower() not in ENCODINGS or (name and name not in task_by_name):
            raise SetupError(
                f"--topic-encoding has {item.strip()!r}. Write ENCODING, or NAME=ENCODING, where the name is "
                f"one of {', '.join(task_by_name)} and the encoding is one of {', '.join(ENCODINGS)}."
            )
        encoding_by_task[task_by_name.get(name)] = ENCODINGS[encoding.lower()]
    return {task: encoding_by_task.get(task) or encoding_by_task.get(None, "utf-8") for task in topics.inputs}
