import orjson

from streamer.pipeline.messages import OutputMessage
from streamer.pipeline.reduction import iterate_reduced_outputs


def test_each_form_is_smaller_keeps_the_grade_and_names_what_it_omits():
    record = {"id": "a", "grade": "major", "facts": [{"name": "deaths"}] * 500, "review": ["r: x"] * 500}
    output = OutputMessage(
        "t", orjson.dumps({**record, "meta": "m" * 5000}), b"k" * 5000, [("baggage", b"b")]
    )
    reduced_outputs = list(iterate_reduced_outputs(output))
    records = [orjson.loads(reduced.value) for reduced in reduced_outputs]
    assert records[0] == {**record, "omitted": ["meta"]}
    assert records[1] == {**record, "facts": [], "review": ["r: x"], "omitted": ["meta", "facts", "review"]}
    assert records[2]["omitted"] == ["meta", "facts", "review", "headers", "key"]
    assert [(reduced.key, len(reduced.headers)) for reduced in reduced_outputs] == [
        (output.key, 1),
        (output.key, 1),
        (None, 0),
    ]


def test_a_small_output_has_no_reduced_form():
    assert list(iterate_reduced_outputs(OutputMessage("t", b'{"id": "a"}', b"k", ()))) == []
