"""Reads jobs as JSON lines, and answers each with a line: a result, or a list of faults."""

import collections.abc
import json
import sys
import types
import typing

import anthropic
import openai
import typing_extensions
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials


def request_type(sdk):
    if sdk == "messages":
        from anthropic.types.message_create_params import MessageCreateParamsStreaming as params
    elif sdk == "responses":
        from openai.types.responses.response_create_params import ResponseCreateParamsStreaming as params
    elif sdk == "groq":
        from groq.types.chat.completion_create_params import CompletionCreateParams as params
    elif sdk == "cerebras":
        from cerebras.cloud.sdk.types.chat.completion_create_params import CompletionCreateParams as params
    else:
        from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming as params
    return params


def faults(value, kind, path):
    """Unlike the SDKs themselves, this counts a member that the type lacks as a fault."""
    origin, args = typing.get_origin(kind), typing.get_args(kind)
    if hasattr(kind, "__value__"):
        return faults(value, kind.__value__, path)
    if kind in (object, typing.Any):
        return []
    if origin in (typing.Annotated, typing_extensions.Required, typing_extensions.NotRequired):
        return faults(value, args[0], path)
    if origin in (typing.Union, types.UnionType):
        def distance(found):
            return sum(100 if fault in (f"{path} is wrong", f"{path}.type is wrong", f"{path}.role is wrong") else 1 for fault in found)
        return min((faults(value, arg, path) for arg in args), key=distance)
    if origin in (typing.Literal, typing_extensions.Literal):
        fits = value in args
    elif typing_extensions.is_typeddict(kind):
        if fits := isinstance(value, dict):
            return member_faults(value, typing_extensions.get_type_hints(kind, include_extras=True), path)
    elif origin in (dict, collections.abc.Mapping):
        fits = isinstance(value, dict)
    elif origin is not None:
        if fits := isinstance(value, list):
            return [fault for item in value for fault in faults(item, args[0], path + ".#")]
    else:
        fits = type(value) is kind or kind is float and type(value) is int
    return [] if fits else [f"{path} is wrong"]


def member_faults(value, hints, path):
    found = [f"{path}.{name} is missing" for name, hint in hints.items()
             if typing.get_origin(hint) is typing_extensions.Required and name not in value]
    for name, member in value.items():
        found += faults(member, hints[name], f"{path}.{name}") if name in hints else [f"{path}.{name} is unknown"]
    return found


def call(job):
    """Sends a body through a cloud's client, and returns the text of the reply."""
    body, client = job["body"], job["client"]
    maker = anthropic if client.startswith("Anthropic") else openai
    made = getattr(maker, client)(max_retries=0, **job["options"])
    if maker is anthropic:
        return "".join(getattr(getattr(event, "delta", None), "text", "") for event in made.messages.create(**body))
    if "input" in body:
        return "".join(event.delta for event in made.responses.create(**body) if event.type == "response.output_text.delta")
    if "extra_body" in body:  # Google's field has the name of the SDK's own argument for unknown fields
        body["extra_body"] = {"extra_body": body["extra_body"]}
    return "".join(choice.delta.content or "" for chunk in made.chat.completions.create(**body) for choice in chunk.choices)


def signature(job):
    request = AWSRequest("POST", job["url"], job["headers"], job["text"].encode())
    request.context["timestamp"] = job["headers"]["x-amz-date"]
    signer = SigV4Auth(Credentials(**job["options"]), "bedrock", job["region"])
    return signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)


for line in sys.stdin:
    job = json.loads(line)
    if "sdk" in job:
        answer = sorted(set(faults(job["body"], request_type(job["sdk"]), "")))
    else:
        answer = [call(job) if "client" in job else signature(job)]
    print(json.dumps(answer), flush=True)
