"""Holds a conversation through the client that openapi.test.mjs has generated, and fails on any undeclared field."""

import sys

import attrs
from turnlog_client import Client, models
from turnlog_client.api.default import (
    append,
    append_response,
    check,
    compact,
    list_,
    open_,
    pending,
    prepare,
    stats,
    transcript,
)

client = Client(sys.argv[1])


def call(operation, expected, *thread, **arguments):
    result = operation.sync(*thread, client=client, **arguments)
    assert isinstance(result, expected), result
    assert_declared(result)
    return result


def assert_declared(value):
    if isinstance(value, list):
        for item in value:
            assert_declared(item)
    elif attrs.has(type(value)):
        fields = attrs.asdict(value, recurse=False)
        undeclared = fields.pop("additional_properties", {})
        # A model with no fields of its own is a map, such as a request's headers.
        assert not (fields and undeclared), f"{type(value).__name__} lacks {list(undeclared)}"
        assert_declared(list(fields.values()))


tools = [models.Tool(name="read")]
settings = models.Settings(dialect=models.Dialect.ANTHROPIC, model="claude-sonnet-4-5", tools=tools)
call(open_, models.Opened, "work", body=models.Open(settings=settings))
earlier = [{"role": role, "content": "Some words. " * 2000} for role in ["user", "assistant"] * 10]
call(append, models.Appended, "work", body=models.Append(messages=earlier))
call(compact, models.CompactionResultApplied, "work", body=models.Compact())

request = call(prepare, models.PreparedRequest, "work", body=models.Prepare(say="Read it."))
assert request.body["model"] == "claude-sonnet-4-5"
response = {
    "role": "assistant",
    "content": [{"type": "tool_use", "id": "c1", "name": "read", "input": {}}],
    "stop_reason": "tool_use",
    "usage": {"input_tokens": 10, "output_tokens": 5},
}
step = call(append_response, models.Step, "work", body=models.AppendResponse(response=response, basis=request.basis))
assert (step.stop, step.usage.output, step.calls[0].name) == (models.Stop.CALLS, 5, "read")

assert call(pending, list, "work")[0].state == models.CallState.NEW
assert call(stats, models.Stats, "work").compactions == 1
call(transcript, models.Transcript, "work")
call(check, models.Checked, "work")
call(list_, models.Listing)
assert [audience.value for audience in models.Audience] == ["model", "user"]
