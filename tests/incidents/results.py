"""Accessors for the result of grading a report."""

from streamer.tasks.incidents.schema import GRADES


def get_label(result):
    return result.fields["item"] or result.fields["grade"]


def get_rank(result, field="grade"):
    return GRADES.index(result.fields[field])


def get_facts(result):
    return {fact["name"]: fact["value"] for fact in result.fields["facts"]}


def get_review_codes(result):
    return {reason.code.code for reason in result.review_reasons}
