"""Wire formats. To add one, write a module with these names and list it in `WIRES`.

`NAME`; `serves(path)`; `read(path, body)`, the fields of a `Request` that the wire decides;
`whole(request, reply)`, a JSON body; `stream(request, reply)`, server-sent events as
`(name, data)`; `failed_stream(request, failure)`, the same for a `StreamError`; and
`error(code, message, kind, param)`, a JSON body.
"""

from model_server.wires import chat, gemini, messages, responses

WIRES = (chat, responses, messages, gemini)
