"""Holds a conversation with an official SDK, in the way that its own guide shows.

Standard input is a job as JSON: sdk, url, model, stream, system, questions, maxOutput, and pages if the model is to
have a tool that reads them. Each answer is printed as a line of JSON. Nothing is retried, so that no failure is hidden.
"""

import json
import sys

job = json.load(sys.stdin)
READ = {"name": "read", "description": "Reads a page of the log."}
SCHEMA = {"type": "object", "properties": {"page": {"type": "integer"}}, "required": ["page"]}


def read(page: int) -> str:
    """Reads a page of the log."""
    return job["pages"][page]


def offer(tool):
    return {"tools": [tool]} if "pages" in job else {}


def openai_client():
    from openai import OpenAI

    return OpenAI(base_url=job["url"] + "/v1", api_key="test", max_retries=0)


def openai_chat():
    completions = openai_client().chat.completions
    messages = [{"role": "system", "content": job["system"]}]
    tool = {"type": "function", "function": {**READ, "parameters": SCHEMA}}

    def complete():
        params = dict(model=job["model"], messages=messages, max_tokens=job["maxOutput"], **offer(tool))
        if not job["stream"]:
            return completions.create(**params)
        with completions.stream(**params, stream_options={"include_usage": True}) as stream:
            # `get_final_completion` raises an error for an answer that reached the output limit.
            return stream.until_done().current_completion_snapshot

    for question in job["questions"]:
        messages.append({"role": "user", "content": question})
        while True:
            message = complete().choices[0].message
            messages.append(message.model_dump(exclude_none=True))
            if not message.tool_calls:
                break
            for call in message.tool_calls:
                page = read(**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": page})
        yield message.content


def openai_responses():
    responses = openai_client().responses
    items = []
    params = dict(
        model=job["model"],
        instructions=job["system"],
        max_output_tokens=job["maxOutput"],
        store=False,
        include=["reasoning.encrypted_content"],
        **offer({"type": "function", **READ, "parameters": SCHEMA}),
    )

    def respond():
        if not job["stream"]:
            return responses.create(input=items, **params)
        with responses.stream(input=items, **params) as stream:
            return stream.get_final_response()

    for question in job["questions"]:
        items.append({"role": "user", "content": question})
        while True:
            response = respond()
            items += response.output
            calls = [item for item in response.output if item.type == "function_call"]
            if not calls:
                break
            for call in calls:
                page = read(**json.loads(call.arguments))
                items.append({"type": "function_call_output", "call_id": call.call_id, "output": page})
        yield response.output_text


def anthropic():
    from anthropic import Anthropic

    client = Anthropic(base_url=job["url"], api_key="test", max_retries=0)
    messages = []
    params = dict(model=job["model"], system=job["system"], max_tokens=job["maxOutput"])
    params.update(offer({**READ, "input_schema": SCHEMA}))

    def create():
        if not job["stream"]:
            return client.messages.create(messages=messages, **params)
        with client.messages.stream(messages=messages, **params) as stream:
            return stream.get_final_message()

    for question in job["questions"]:
        messages.append({"role": "user", "content": question})
        while True:
            content = create().content
            messages.append({"role": "assistant", "content": content})
            calls = [block for block in content if block.type == "tool_use"]
            if not calls:
                break
            results = [{"type": "tool_result", "tool_use_id": it.id, "content": read(**it.input)} for it in calls]
            messages.append({"role": "user", "content": results})
        yield "".join(block.text for block in content if block.type == "text")


def google_genai():
    """The SDK keeps the history and runs the tool. Of a stream, it keeps each chunk as a message of its own."""
    from google import genai

    client = genai.Client(api_key="test", http_options={"base_url": job["url"], "retry_options": {"attempts": 1}})
    config = dict(
        system_instruction=job["system"],
        max_output_tokens=job["maxOutput"],
        automatic_function_calling={"maximum_remote_calls": 100},
        **offer(read),
    )
    chat = client.chats.create(model=job["model"], config=config)
    for question in job["questions"]:
        chunks = chat.send_message_stream(question) if job["stream"] else [chat.send_message(question)]
        answer = ""
        for part in (part for chunk in chunks for part in chunk.parts or []):
            if part.function_call:
                answer = ""
            elif not part.thought:
                answer += part.text or ""
        yield answer


SDKS = {
    "openai-chat": openai_chat,
    "openai-responses": openai_responses,
    "anthropic": anthropic,
    "google-genai": google_genai,
}
for answer in SDKS[job["sdk"]]():
    print(json.dumps(answer))
