import orjson

from streamer.server.routes import ENDPOINTS
from streamer.state.reviewers import add_reviewer, remove_reviewer
from tests.message_schemas import validate_message
from tests.server_client import ApiClient
from tests.stored_state import build_incident_record


def test_api_authorizes_validates_and_publishes(kafka, start_server, wait_until):
    """One test, because starting a server creates about twenty topics."""
    kafka.create_topic("incidents.graded")
    kafka.create_topic("incidents.raw")
    record = build_incident_record(1, "train_fire", deaths=3, review=["x: y"], prefix=kafka.prefix)
    record["source"]["offset"] = 0
    producer = kafka.create_producer({"transactional.id": kafka.prefix})  # its marker must not count as lag
    producer.init_transactions()
    producer.begin_transaction()
    value = orjson.dumps({"text": "列车起火", "issued_at": record["reported_at"]})
    producer.produce(kafka.get_topic_name("incidents.raw"), value)
    producer.commit_transaction()
    invalid_values = [b"not JSON", {"schema": "incident.v1"}, record | {"id": "b", "reported_at": "soon"}]
    kafka.send_messages("incidents.graded", *invalid_values, None, record, key=b"a")
    api = start_server(tasks="incidents")
    (entry,) = wait_until(lambda: api.list_items("reviews"))
    assert entry["excerpt"] == "列车起火"
    assert api.server.metrics.registry.get_sample_value("railstream_server_invalid_messages_total") == 3

    check_authorization(api)
    check_invalid_requests(api, f"records/{entry['id']}/decisions")

    body = {"decision": "correct", "version": 1, "fields": {"grade": "major"}, "comment": "电话核实"}
    assert api.call(f"records/{entry['id']}/decisions", body)["last_decision"]["comment"] == "电话核实"
    assert api.request(f"records/{entry['id']}/decisions", body)[0] == 409
    (message,) = kafka.read_messages("alerts.major", 1)
    assert message.key() == b"a"
    (incident,) = api.list_items("alerts", level="major")
    api.call(f"alerts/{incident['id']}/acknowledge", {"version": incident["alert"]["version"]})
    assert (api.list_items("alerts"), len(api.list_items("alerts", state="acknowledged"))) == ([], 1)
    for decision in kafka.read_records("review.decisions", 2):
        validate_message("decision.v1", decision)
    assert kafka.get_topic_config("review.decisions")["retention.ms"] == "-1"
    assert [row["grade"] for row in api.list_items("training-rows/incidents")] == ["major"]

    # No worker has committed the input message.
    feed = wait_until(lambda: (feed := api.call("status")["feed"])["is_worker_stalled"] and feed)
    assert (feed["worker_lag"], feed["lag"], feed["pending_output_count"]) == (1, 0, 0)
    assert api.call("status")["counts"]["reviews"] == {"incidents": {"open": 0, "done": 1}}


def check_authorization(api):
    database = api.server.database
    reader = ApiClient(api.url, add_reviewer(database, "pager", "read"))
    assert reader.call("status")["reviewer"] == {"name": "pager", "role": "read"}
    for endpoint in ENDPOINTS:
        path = endpoint.path.removeprefix("/api/").replace("{", "").replace("}", "")
        body = {} if endpoint.method == "POST" else None
        for token in (None, "wrong"):
            assert ApiClient(api.url, token).request(path, body)[0] == 401
        assert (reader.request(path, body)[0] == 403) == (endpoint.role == "review")
    assert ApiClient(api.url).request("try/incidents", {"text": "x"})[0] == 401
    remove_reviewer(database, "pager")
    assert reader.request("status")[0] == 401


def check_invalid_requests(api, decisions_path):
    deep_body = b'{"decision": "correct", "version": 1, "fields": {"a": ' + b"[" * 500 + b"]" * 500 + b"}}"
    for path, options, expected_code, expected_field in [
        ("alerts", {"limit": 501}, "invalid_request", "limit"),
        ("alerts", {"level": "huge"}, "invalid_request", "level"),
        ("alerts", {"grade": "major"}, "invalid_request", "grade"),
        ("reviews", {"cursor": "x"}, "invalid_request", "cursor"),
        ("reviews", {"task": "\0"}, "invalid_request", "task"),
        ("records/absent", {}, "not_found", None),
        ("incidents/%00/reports", {}, "not_found", None),
        ("absent/path", {}, "not_found", None),
        ("status", {"body": {}}, "method_not_allowed", None),
        (decisions_path, {"body": b"{"}, "invalid_request", None),
        (decisions_path, {"body": {"decision": "confirm"}}, "invalid_request", "version"),
        (decisions_path, {"body": {"decision": "correct", "version": 1}}, "invalid_request", "fields"),
        (decisions_path, {"body": deep_body}, "too_deep", None),
        (decisions_path, {"body": b" " * (2**21 + 1)}, "request_too_large", None),
        (
            decisions_path,
            {"body": {}, "headers": {"Content-Type": "text/plain"}},
            "unsupported_media_type",
            None,
        ),
    ]:
        error = api.request(path, **options)[1]
        assert (error["code"], error.get("field")) == (expected_code, expected_field), error


def test_reviewers_command_manages_tokens(run_cli_on_kafka, tmp_path):
    def run_command(*arguments):
        return run_cli_on_kafka("reviewers", *arguments, "--database-url", f"sqlite:///{tmp_path}/s.db")

    assert run_command("list").exit_code == 2  # there is no database yet
    assert len(run_command("add", "李四", "--role", "read").stdout.strip()) == 48
    assert run_command("list").stdout == "李四\tread\n"
    assert [run_command("remove", "李四").exit_code for _ in range(2)] == [0, 2]
