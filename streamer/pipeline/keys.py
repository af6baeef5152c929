"""The Kafka key of a message that was sent without one."""

# What ledgers hold before a number is assigned. As a key, it would merge unrelated incidents.
_PLACEHOLDERS = frozenset(("", *"无 暂无 待定 未定 待编 不详 同上 n/a na null none nan".split()))


def derive_key(sender_id: object) -> bytes | None:
    """`sender_id` is never a row number or a generated id."""
    if type(sender_id) is int:
        return b"%d" % sender_id
    if not isinstance(sender_id, str) or sender_id.strip(" \t\r\n\u3000-—－/\\?？").lower() in _PLACEHOLDERS:
        return None
    return sender_id.encode(errors="replace")


def get_output_key(kafka_key: bytes | None, sender_id: object) -> bytes | None:
    """An empty key counts as none, since some clients cannot send a null one."""
    return kafka_key or derive_key(sender_id) or kafka_key
