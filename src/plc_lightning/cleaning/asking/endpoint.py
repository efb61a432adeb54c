"""A server that speaks OpenAI's chat API."""

import os
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from plc_lightning.errors import InputError, require

KEY_VARIABLE, OPENAI = "OPENAI_API_KEY", "https://api.openai.com/v1"
#: For one reply. The client waits longer before each retry, or as long as the server says.
SECONDS, RETRIES = 120, 8
#: Until the server has answered once, a fault is likelier a wrong address than a busy moment.
FIRST_RETRIES = 2
#: Room for a model that reasons first.
MAX_REPLY_TOKENS = 4096


class Unanswered(Exception):
    """There is no whole reply, for the reason given. Asking again may help."""


class Unreachable(Unanswered):
    """The server has gone, so no other row would fare better."""


class Reply(NamedTuple):
    #: Empty if the model refused.
    text: str
    tokens: int


class Endpoint:
    """Nothing is sent before `ask`. No message or exception of it holds the key.

    Attributes:
        place: In words, where the rows go.
    """

    def __init__(self, model: str, url: str | None) -> None:
        self.model, self._key = model.strip(), os.environ.get(KEY_VARIABLE, "").strip()
        self._url = (os.environ.get("OPENAI_BASE_URL") or OPENAI if url is None else url).strip()
        require(self.model, "--ask needs the name of a model, as its server spells it.")
        require(
            self._key or self._url != OPENAI,
            f"--ask needs a server. Name yours with --ask-url, such as http://localhost:11434/v1 for Ollama, "
            f"or set {KEY_VARIABLE} to send the rows to OpenAI.",
        )
        require(
            self._key.isascii() and self._key.isprintable(),
            f"{KEY_VARIABLE} has a character that no key has. Copy the key again.",
        )
        require(
            _is_plain_address(self._url),
            "--ask-url must be an address such as http://localhost:11434/v1, with no password and no `?`. "
            f"A key goes in {KEY_VARIABLE}.",
        )
        self.place = self._url + f", with the key in {KEY_VARIABLE}" * bool(self._key)
        self._client: Any = None
        #: Which way of asking the server last took. None before its first reply.
        self._way: int | None = None

    def ask(self, messages: list[dict[str, Any]], schema: dict[str, Any]) -> Reply:
        """Once this has returned, several threads may call it at a time."""
        import openai  # It takes a second to load.

        self._client = self._client or openai.OpenAI(
            base_url=self._url, api_key=self._key or "none", timeout=openai.Timeout(SECONDS, connect=5)
        )
        client = self._client.with_options(max_retries=FIRST_RETRIES if self._way is None else RETRIES)
        # Not every server takes a schema, and reasoning models take no temperature.
        form: dict[str, Any] = {"response_format": {"type": "json_schema", "json_schema": schema}}
        short = {"max_completion_tokens": MAX_REPLY_TOKENS}
        ways: list[dict[str, Any]] = [
            form | short | {"temperature": 0},
            form | short,
            form,
            {"temperature": 0},
            {},
        ]
        for way in range(self._way or 0, len(ways)):
            try:
                reply = client.chat.completions.create(model=self.model, messages=messages, **ways[way])
                self._way = way
                return _whole(reply)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                fault = self._told(error)
            except (openai.AuthenticationError, openai.PermissionDeniedError, openai.NotFoundError) as error:
                fix = f"Check the model's name, {KEY_VARIABLE}, and that --ask-url ends as in …/v1."
                kind = InputError if self._way is None else Unanswered
                raise kind(f"{self._url} refused to ask {self.model!r}: {self._told(error)} {fix}") from None
            except openai.APIError as error:
                raise (Unreachable if type(error) is openai.APIConnectionError else Unanswered)(
                    self._told(error)
                ) from None
            except (AttributeError, LookupError, TypeError, ValueError):
                raise Unanswered("The reply was not one of the chat API.") from None
        raise Unanswered(fault)

    def _told(self, error: Exception) -> str:
        """A server's message may quote the key."""
        text = str(error).replace(self._key, "***") if self._key else str(error)
        return "".join(filter(str.isprintable, text))[:300].rstrip(".") + "."


def _whole(reply: Any) -> Reply:
    choice = reply.choices[0]
    # The start of one label may be another.
    if choice.finish_reason == "length":
        raise Unanswered("The reply was cut off.")
    return Reply(str(choice.message.content or ""), int(getattr(reply.usage, "total_tokens", 0) or 0))


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return is_web and url.isprintable() and "@" not in parts.netloc and not parts.query
