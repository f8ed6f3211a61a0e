"""A plug-in by which LiteLLM's Router follows trustmon, and reports every attempt to it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

import litellm
from litellm.integrations.custom_logger import CustomLogger

from monitor.client.breaker import MODEL_REFUSALS
from monitor.client.call import Call
from monitor.client.client import Client
from monitor.inputs import retry_after

_SYNC = ("completion", "text_completion", "embedding", "responses", "image_generation")
_ASYNC = (*_SYNC, "anthropic_messages", "rerank", "moderation", "transcription", "speech")
_OPERATIONS = dict.fromkeys(("completion", "responses", "anthropic_messages"), "chat")
_OPERATIONS["embedding"] = "embeddings"
_GENERATED_ID = re.compile(r"[0-9a-f]{64}")
# LiteLLM says nothing of a stream that its caller drops, so such attempts must age out.
_MOST_OPEN = 10_000

Deployment = Mapping[str, Any]


@dataclass
class _Request:
    """One call of a Router's method, across its retries and fallbacks."""

    operation: str
    tried: list[str] = field(default_factory=list)
    chooser: object = None
    """The plug-in that picked its deployment. Two Routers may have the same ids."""
    latest: object = None
    """The key of its latest attempt."""


_REQUEST: ContextVar[_Request | None] = ContextVar("trustmon_request", default=None)


def follow(router: litellm.Router, client: Client) -> None:
    """Have a Router pick its deployments by trustmon's advice. Each model name is a group."""
    plugin = Plugin(router, client)
    router.register_plugin(plugin)
    litellm.callbacks.append(plugin)
    # No callback hears of a request that is cancelled, as by an outer deadline.
    for name in _SYNC:
        setattr(router, name, plugin.watching(getattr(router, name), name))
    for name in _ASYNC:
        setattr(router, f"a{name}", plugin.awaiting(getattr(router, f"a{name}"), name))


def service_names(deployments: Sequence[Deployment]) -> dict[str, str]:
    """Name each deployment by the id that it was given, or else as `MODEL@HOST`."""
    names = {}
    for deployment in deployments:
        id, settings = _id(deployment), deployment["litellm_params"]
        host = urlsplit(str(settings.get("api_base") or "")).netloc.rpartition("@")[2]
        generated = "@".join(filter(None, [settings["model"], host]))
        names[id] = generated if _GENERATED_ID.fullmatch(id) else id
    alike = list(names.values())  # the same model and host, under different keys
    return {id: f"{n}#{id[:6]}" if alike.count(n) > 1 else n for id, n in names.items()}


class Plugin(CustomLogger):
    """Both the Router's strategy and a callback."""

    logs_every_failed_attempt = True

    def __init__(self, router: litellm.Router, client: Client) -> None:
        super().__init__()
        self.number = id(self)  # of callbacks with equal public attributes, LiteLLM keeps one
        self._router, self._client = router, client
        self._names: dict[str, str] = {}
        self._open: dict[object, Call] = {}

    def get_available_deployment(self, model: str, **_: Any) -> Deployment:
        deployments = self._router.registry().deployments(model) or []
        allowed = [each for each in deployments if not each["model_info"].get("blocked")]
        if not allowed:
            raise litellm.BadRequestError(f"no deployment serves {model!r}", model, llm_provider="")
        return self._pick(allowed)

    async def async_get_available_deployment(self, model: str, **request: Any) -> Deployment:
        """Choose among those that the Router's own rules leave: tags, teams, budgets and so on."""
        allowed: Any = await self._router.select(model, kind="healthy", **request)
        return self._pick([allowed] if isinstance(allowed, Mapping) else allowed)

    def _pick(self, deployments: Sequence[Any]) -> Deployment:
        group = deployments[0]["model_name"]
        if any(_id(each) not in self._names for each in deployments):
            everyone = [*(self._router.registry().deployments(group) or []), *deployments]
            self._names = service_names(everyone) | self._names
        by_name = {self._names[_id(each)]: each for each in deployments}
        order, request = self._client.ranked(group, list(by_name)), _REQUEST.get()
        request = request or _Request("")
        request.chooser, tried = self, request.tried
        name = min(order, key=lambda name: (self._client.retry_after(name) > 0, tried.count(name)))
        tried.append(name)
        return by_name[name]

    def log_pre_api_call(self, model: str, messages: Any, kwargs: Any) -> None:
        key, request = _key(kwargs), _REQUEST.get()
        is_own = key[1] in self._names and (not request or request.chooser is self)
        if not is_own or key in self._open:  # another Router's, or told twice
            return
        if len(self._open) >= _MOST_OPEN:
            self._open.pop(next(iter(self._open.copy())), None)
        deployment: Any = self._router.registry().deployment(key[1])
        self._open[key] = call = self._client.begin(
            self._names[key[1]], group=deployment.model_name
        )
        if request:
            call.operation, request.latest = request.operation, key

    def log_success_event(self, kwargs: Any, response_obj: Any, *_: Any, **__: Any) -> None:
        if not (call := self._open.pop(_key(kwargs), None)):
            return
        usage = getattr(response_obj, "usage", None)
        sizes = (getattr(usage, name, None) for name in ("completion_tokens", "output_tokens"))
        call.output_tokens = next(filter(None, sizes), None)
        began, first = kwargs.get("api_call_start_time"), kwargs.get("completion_start_time")
        if kwargs.get("stream") and began and first:
            call.first_token = max((first - began).total_seconds(), 0)
        call.end()

    def log_failure_event(self, kwargs: Any, *_: Any, **__: Any) -> None:
        if not (call := self._open.pop(_key(kwargs), None)):
            return
        error = kwargs.get("exception") or RuntimeError()
        if isinstance(error, litellm.Timeout | litellm.APIConnectionError):
            call.end(ok=False)  # their statuses are LiteLLM's own
            return
        call.retry_after = retry_after.of_headers(
            getattr(error, "litellm_response_headers", None) or {}
        )
        call.end(error, refused=getattr(error, "status_code", None) in MODEL_REFUSALS)

    async def async_log_success_event(self, *arguments: Any, **named: Any) -> None:
        self.log_success_event(*arguments, **named)

    async def async_log_failure_event(self, *arguments: Any, **named: Any) -> None:
        self.log_failure_event(*arguments, **named)

    def watching(self, method: Callable[..., Any], name: str) -> Callable[..., Any]:
        @wraps(method)
        def watched(*arguments: Any, **named: Any) -> Any:
            with self._request(name):
                return method(*arguments, **named)

        return watched

    def awaiting(self, method: Callable[..., Any], name: str) -> Callable[..., Any]:
        @wraps(method)
        async def awaited(*arguments: Any, **named: Any) -> Any:
            with self._request(name):
                return await method(*arguments, **named)

        return awaited

    @contextmanager
    def _request(self, method: str) -> Iterator[None]:
        token = _REQUEST.set(request := _Request(_OPERATIONS.get(method, method)))
        try:
            yield
        except BaseException as error:
            if not isinstance(error, Exception) and (call := self._open.pop(request.latest, None)):
                call.end(error)
            raise
        else:
            if call := self._open.get(request.latest):
                call.mark_answer()
        finally:
            _REQUEST.reset(token)


def _id(deployment: Deployment) -> str:
    return str(deployment["model_info"]["id"])


def _key(kwargs: Mapping[str, Any]) -> tuple[object, str]:
    """An attempt's call and deployment. LiteLLM's proxy gives all retries one call id."""
    settings = kwargs.get("litellm_params") or {}
    return kwargs.get("litellm_call_id"), str((settings.get("model_info") or {}).get("id"))
