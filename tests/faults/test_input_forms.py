"""The forms in which senders write a message, through one worker on real Kafka."""

import orjson

MARCH_6 = 1_772_726_400_000
REPORT = "货物列车脱轨，造成12人死亡。"
COMMAND = "3月5日北京南开G101次停运。"
FRAME = b"\0\0\0\0\x2a"
AVRO = FRAME + b"\x0c" + "脱轨".encode()
INCIDENT_COUNT = 60
ISSUED, RECEIVED = "2026-03-05T08:30:00.000+08:00", "2026-03-06T00:00:00.000+08:00"
# By id: the other fields, the expected `reported_at` and the expected count of warnings.
REPORTS = {
    "epoch": ({"issued_at": 1772670600000}, ISSUED, 0),
    "compact": ({"issued_at": "20260305083000"}, ISSUED, 0),
    "yearless": ({"报告时间": "3月5日8时30分"}, ISSUED, 0),
    "empty": ({"issued_at": ""}, RECEIVED, 0),
    "unusable": ({"issued_at": "昨天", "meta": orjson.Fragment("[" * 2000 + "]" * 2000)}, RECEIVED, 2),
}


def test_every_input_form_gives_its_record(kafka, spawn_worker, run_cli_on_kafka, subtests):
    for name in ("incidents.raw", "incidents.graded", "commands.raw"):
        kafka.create_topic(name, partitions=3)
    worker = spawn_worker(tasks="commands,incidents")

    reports = [{"id": name, "text": REPORT, **fields} for name, (fields, _, _) in REPORTS.items()]
    framed = FRAME + orjson.dumps({"id": "framed", "text": REPORT})
    envelope = {"schema": {"type": "struct"}, "payload": {"事故编号": "envelope", "事故概况": REPORT}}
    kafka.send_messages("incidents.raw", *reports, framed, envelope, AVRO, {"id": "blank"}, timestamp=MARCH_6)
    csv_lines = ["序号,事故编号,事故概况", "0,,货物列车脱轨，造成4人死亡。"]
    for number in range(INCIDENT_COUNT):
        csv_lines += [
            f"{2 * number + 1},A{number},货物列车脱轨，造成4人死亡。",
            f"{2 * number + 2},A{number},{REPORT}",
        ]
    assert run_cli_on_kafka("send", "incidents", input="\n".join(csv_lines)).exit_code == 0
    kafka.send_messages(
        "commands.raw",
        {"id": "spelled", "issuedAt": "2025-03-01", "text": COMMAND},
        {"id": "unusable", "issued_at": "昨天", "text": COMMAND},
    )
    for row_id, column in (("column", "受令日期"), ("unknown", "登记日")):
        table = f"编号,{column},命令内容\n{row_id},2005-03-01,{COMMAND}"
        assert run_cli_on_kafka("send", "commands", input=table).exit_code == 0

    alert_count = len(REPORTS) + 2 + INCIDENT_COUNT
    alerts = {record["id"]: record for record in kafka.read_records("alerts.major", alert_count)}
    graded = kafka.read_messages("incidents.graded", alert_count + INCIDENT_COUNT + 1)
    commands = {record["id"]: record for record in kafka.read_records("commands.parsed", 4)}
    dead_letters, notices = kafka.read_messages("dead-letter", 2), kafka.read_messages("alerts.ungraded", 2)
    worker.stop()

    with subtests.test("no optional field suppresses an alert, and each alert has its report's time"):
        for name, (_, reported_at, warning_count) in REPORTS.items():
            assert alerts[name]["reported_at"] == reported_at
            assert len(alerts[name].get("warnings", ())) == warning_count

    with subtests.test("a command has the sender's year, or goes to review"):
        for name, year in (("spelled", 2025), ("column", 2005)):
            assert (commands[name]["status"], commands[name]["actions"][0]["dates"]) == (
                "ok",
                [f"{year}-03-05"],
            )
        assert commands["unusable"]["review"][0].startswith("bad_issued_at")
        assert "dates" not in commands["unusable"]["actions"][0]
        assert any(reason.startswith("ambiguous_issue_date") for reason in commands["unknown"]["review"])

    with subtests.test("each incident of a ledger ends on its newer grade"):
        history = {}
        for message in graded:
            history.setdefault(message.key(), []).append(orjson.loads(message.value()))
        for number in range(INCIDENT_COUNT):
            older, newer = history[f"A{number}".encode()]
            assert (older["grade"], newer["grade"]) == ("relatively_major", "major")
            assert older["reported_at"] < newer["reported_at"]
        assert len({alerts[f"A{number}"]["source"]["partition"] for number in range(INCIDENT_COUNT)}) == 3
        assert [record["id"] for record in history[None]] == ["0"]  # a row number is no key

    with subtests.test("frames and envelopes are read, and Avro is named"):
        assert alerts.keys() >= {"framed", "envelope"}
        causes = {dict(each.headers())["railstream.cause"]: each.value() for each in dead_letters}
        assert causes[b"unsupported_format"] == AVRO

    with subtests.test("a notice takes the id as its key, and a dead letter does not"):
        assert [each.key() for each in dead_letters] == [None, None]
        assert {each.key(): orjson.loads(each.value())["reported_at"] for each in notices} == {
            None: RECEIVED,
            b"blank": RECEIVED,
        }
