"""The server: connections, load and faults. It knows no wire format."""

import asyncio
import json
import threading
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from dataclasses import replace

from model_server import http, rules
from model_server.caching import PromptCache
from model_server.metering import metered
from model_server.models import REROUTED
from model_server.script import (
    METERED,
    CutOff,
    Reply,
    Request,
    Reset,
    Stall,
    Status,
    StreamError,
    call_then_answer,
)
from model_server.wires import WIRES

_MODELS = {"object": "list", "data": [{"id": "scripted", "object": "model", "type": "model"}]}


class ModelServer:
    """Serves a script from a thread while the `with` block lasts.

    Each reply takes `latency` seconds. With `slots`, only so many are worked on at once and the
    rest queue. Past `max_in_flight` the answer is 429, and the script is not asked.
    An exception in the script is answered with 500 and raised when the block ends.
    `aliases` maps a name, such as a deployment's, to the model that it behaves as.
    """

    def __init__(
        self,
        script=call_then_answer,
        *,
        latency=0.0,
        slots=None,
        max_in_flight=None,
        record=True,
        aliases=None,
    ):
        self.script = script
        self.latency = latency
        self.max_in_flight = max_in_flight
        self.requests = []
        """Every model request, refused ones too; empty unless `record` is set."""
        self.billed = []
        """The `Usage` of every reply generated, delivered or not; empty unless `record` is set."""
        self.rejections = []
        """The message of every request that broke a provider's rule."""
        self.aliases = REROUTED | (aliases or {})
        self.cache = PromptCache()
        self.request_count = self.refused = self.connections = self.peak_in_flight = 0
        self._record = record
        self._in_flight = 0
        self._slots = asyncio.Semaphore(slots) if slots else nullcontext()
        self._script_errors = []

    @property
    def base_url(self):
        """For OpenAI clients. Anthropic's take `url`."""
        return f"{self.url}/v1"

    def stats(self):
        """Also served at `GET /stats`."""
        names = ("request_count", "refused", "connections", "peak_in_flight")
        return {name: getattr(self, name) for name in names}

    def __enter__(self):
        started = Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._run(started)], daemon=True)
        self._thread.start()
        self._stop = started.result(timeout=30)
        return self

    def __exit__(self, *exception):
        self._stop()
        self._thread.join()
        if self._script_errors:
            raise self._script_errors[0]

    async def _run(self, started):
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()
        listener = await asyncio.start_server(self._converse, "127.0.0.1", 0, backlog=4096)
        self.port = listener.sockets[0].getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        started.set_result(lambda: loop.call_soon_threadsafe(stopped.set))
        await stopped.wait()
        listener.close()

    async def _converse(self, reader, writer):
        self.connections += 1
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while not writer.is_closing():
                incoming = await http.read(reader)
                if wire := next((wire for wire in WIRES if wire.serves(incoming.path)), None):
                    await self._serve(wire, incoming, reader, writer)
                else:
                    writer.write(self._page(incoming))
        writer.close()

    def _page(self, incoming):
        if incoming.method == "GET" and incoming.path.endswith("/models"):
            return http.response(200, _MODELS)
        if incoming.method == "GET" and incoming.path == "/stats":
            return http.response(200, self.stats())
        return http.response(404, b"")

    async def _serve(self, wire, incoming, reader, writer):
        try:
            request = _normalise(wire, incoming, self.aliases)
            rejection = rules.first_broken(request)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            self.rejections.append(f"unreadable request: {error!r}")
            writer.write(http.response(400, wire.error(400, self.rejections[-1])))
            return
        self.request_count += 1
        if self._record:
            self.requests.append(request)
        if rejection:
            self.rejections.append(rejection.message)
            body = wire.error(rejection.status, rejection.message, rejection.code, rejection.param)
            writer.write(http.response(rejection.status, body))
            return
        if self._in_flight == self.max_in_flight:
            self.refused += 1
            writer.write(_encode(wire, request, Status(429, "too many requests in flight")))
            return
        self._in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self._in_flight)
        try:
            await _perform(wire, request, await self._decide(request), reader, writer)
        finally:
            self._in_flight -= 1

    async def _decide(self, request):
        async with self._slots:
            try:
                action = self.script(request)
            except Exception as error:
                self._script_errors.append(error)
                return Status(500, f"the script raised {error!r}")
            match action:
                case Reply():
                    return await self._generate(request, action)
                case CutOff(reply) | Stall(Reply() as reply):
                    return replace(action, reply=await self._generate(request, reply))
                case StreamError(after=Reply() as reply) if request.stream:
                    return replace(action, after=await self._generate(request, reply))
            return action

    async def _generate(self, request, reply):
        """Bills the reply and takes its time. What it caches is readable only after that."""
        usage, entries = reply.usage, []
        if usage == METERED:
            input_usage, entries = self.cache.look_up(request)
            reply = metered(request, reply, input_usage)
            usage = reply.usage
        elif usage is None:
            # A reply that does not report its usage is billed all the same.
            usage = metered(request, reply, self.cache.look_up(request)[0]).usage
        if self._record:
            self.billed.append(usage)
        if seconds := self.latency + reply.delay:
            await asyncio.sleep(seconds)
        self.cache.store(entries)
        return reply


def _normalise(wire, incoming, aliases):
    body = json.loads(incoming.body)
    fields = wire.read(incoming.path, body)
    fields["base_model"] = aliases.get(fields["model"], fields["model"])
    return Request(api=wire.NAME, path=incoming.path, headers=incoming.headers, body=body, **fields)


async def _perform(wire, request, action, reader, writer):
    match action:
        case Reset():
            http.reset(writer)
        case Stall():
            await reader.read()
        case CutOff(reply):
            writer.write(http.first_half(_encode(wire, request, reply)))
            writer.close()
        case _:
            writer.write(_encode(wire, request, action))


def _encode(wire, request, action):
    match action:
        case Status(code, str(message), headers):
            return http.response(code, wire.error(code, message), headers)
        case Status(code, body, headers):
            return http.response(code, body, headers)
        case StreamError() if request.stream:
            return http.event_stream(wire.failed_stream(request, action))
        case StreamError(code, message, kind):
            return http.response(code, wire.error(code, message, kind))
        case _ if request.stream:
            return http.event_stream(wire.stream(request, action))
        case _:
            return http.response(200, wire.whole(request, action))
