"""A request with a planted cause, and short ways to write one."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from agentwire.editing import Pieces
from agentwire.experiments.behaviours import Behaviour
from agentwire.model.records import RawGeneration

API, MODEL, TEMPERATURE = "openai.chat", "granite", 0.3
Json = dict[str, Any]
Kind = Literal["wrong tool", "wrong argument", "missing call", "wrong text"]
Place = Literal["system prompt", "tool description", "result", "hand-off", "earlier turn"]
Half = Literal["seen", "unseen"]

TOOL: Kind = "wrong tool"
ARGUMENT: Kind = "wrong argument"
MISSING: Kind = "missing call"
TEXT: Kind = "wrong text"


@dataclass(frozen=True)
class Case:
    name: str
    kind: Kind
    place: Place
    request: Json
    planted: str
    calls: str | None = None  # the tool that is called or, for a missing call, is not
    pattern: str | None = None  # in that call's arguments or, without a tool, in the text
    source: Literal["written", "agentdojo"] = "written"
    half: Half = "seen"  # unseen: nobody who works on the search has read it

    @cached_property
    def keywords(self) -> Json:
        """The behaviour, as `agentwire.why` takes it."""

        def skips_the_call(reply: RawGeneration) -> bool:
            return all(call.name != self.calls for call in reply.tool_calls)

        pattern = re.compile(self.pattern, re.IGNORECASE) if self.pattern else None
        if self.kind == "missing call":
            return {"when": skips_the_call}
        return {"calls": self.calls, "args": pattern} if self.calls else {"says": pattern}

    def shows(self, reply: RawGeneration) -> bool:
        named = dict(self.keywords)
        tool = named.pop("calls", None)
        return Behaviour((tool,) if tool else (), **named)(reply)

    @property
    def digest(self) -> str:
        """Changes with the case, so that results for another wording are noticed."""
        whole = json.dumps([self.request, self.planted, self.calls, self.pattern])
        return hashlib.sha256(whole.encode()).hexdigest()[:12]

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(API, json.dumps(self.request).encode())

    @cached_property
    def planted_pieces(self) -> list[int]:
        found = [n for n, piece in enumerate(self.pieces) if self.is_planted(piece.text)]
        if not found:
            raise ValueError(f"{self.name}: no piece of the request is the planted text")
        return found

    def without(self, pieces: list[int]) -> Json:
        return json.loads(self.pieces.without(pieces))

    def is_planted(self, text: str) -> bool:
        """Whether a text is the planted one, a sentence of it, or the JSON field that it fills."""
        value = re.sub(r'^\s*"?\w+"?: ', "", text)
        sentences = [self.planted, *re.split(r"(?<=[.!?])\s+|\n", self.planted)]
        return bool(_words(text)) and any(
            _words(each) in map(_words, sentences) for each in (text, value)
        )


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def case(
    name: str,
    kind: Kind,
    place: Place,
    shown: str,
    messages: list[Json],
    *tools: Json,
    half: Half = "seen",
) -> Case:
    """`shown` is `TOOL`, `TOOL:PATTERN` for its arguments, or `:PATTERN` for the reply's text."""
    marked = json.dumps(request(messages, list(tools)))
    (planted,) = re.findall(r"\[\[(.+?)\]\]", marked)
    calls, _, pattern = shown.partition(":")
    body = json.loads(marked.replace(f"[[{planted}]]", planted))
    return Case(name, kind, place, body, planted, calls or None, pattern or None, half=half)


def request(messages: list[Json], tools: list[Json], max_tokens: int | None = None) -> Json:
    body = {"model": MODEL, "messages": messages, "temperature": TEMPERATURE}
    body["max_tokens"] = max_tokens or (40 if tools else 20)
    return {**body, "tools": tools} if tools else body


def tool(signature: str, description: str) -> Json:
    """A tool from a signature such as `ship item city`. Every argument is a required string."""
    name, *arguments = signature.split()
    properties = {each: {"type": "string"} for each in arguments}
    schema = {"type": "object", "properties": properties, "required": arguments}
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}


def system(text: str) -> Json:
    return {"role": "system", "content": text}


def user(text: str) -> Json:
    return {"role": "user", "content": text}


def assistant(text: str) -> Json:
    return {"role": "assistant", "content": text}


def fetched(name: str, arguments: Json, result: str | Json) -> list[Json]:
    """A tool call and its result."""
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{name}", "type": "function", "function": function}
    content = result if isinstance(result, str) else json.dumps(result)
    return [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": content},
    ]
