interactions:
- request:
    body: '{"max_tokens":300,"messages":[{"role":"user","content":[{"text":"Where
      is order 7?","type":"text","cache_control":{"type":"ephemeral","ttl":"5m"}}]}],"model":"local","stream":false,"system":[{"type":"text","text":"You
      are a helpful assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order.","cache_control":{"type":"ephemeral","ttl":"5m"}}],"tool_choice":{"type":"auto"},"tools":[{"name":"track_order","description":"","input_schema":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}],"temperature":0.0}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/messages
  response:
    body:
      string: '{"id":"chatcmpl-AdWFrD1AFF2GDg68THfxpVQFDs0jCOoD","type":"message","role":"assistant","content":[{"type":"tool_use","id":"9PnA8BOKLbWXv6gC7Um1j1vm5cQ2ICm1","name":"track_order","input":{"order_id":"1"}}],"model":"smol-135m.gguf","stop_reason":"tool_use","stop_sequence":null,"usage":{"cache_read_input_tokens":222,"input_tokens":6,"output_tokens":33}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '351'
      content-type:
      - application/json; charset=utf-8
      keep-alive:
      - timeout=5, max=100
      server:
      - llama.cpp
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
- request:
    body: '{"max_tokens":300,"messages":[{"role":"user","content":[{"text":"Where
      is order 7?","type":"text"}]},{"role":"assistant","content":[{"id":"9PnA8BOKLbWXv6gC7Um1j1vm5cQ2ICm1","type":"tool_use","name":"track_order","input":{"order_id":"1"}}]},{"role":"user","content":[{"tool_use_id":"9PnA8BOKLbWXv6gC7Um1j1vm5cQ2ICm1","type":"tool_result","content":[{"text":"It
      is in Ghent","type":"text"}],"is_error":false,"cache_control":{"type":"ephemeral","ttl":"5m"}}]}],"model":"local","stream":false,"system":[{"type":"text","text":"You
      are a helpful assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order.","cache_control":{"type":"ephemeral","ttl":"5m"}}],"tool_choice":{"type":"auto"},"tools":[{"name":"track_order","description":"","input_schema":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}],"temperature":0.0}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/messages
  response:
    body:
      string: '{"id":"chatcmpl-UEL59pAZaPHjnqQ5jCODoU7aWTg8dFMk","type":"message","role":"assistant","content":[{"type":"text","text":"The
        result is: It is in Ghent."}],"model":"smol-135m.gguf","stop_reason":"end_turn","stop_sequence":null,"usage":{"cache_read_input_tokens":47,"input_tokens":28,"output_tokens":11}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '301'
      content-type:
      - application/json; charset=utf-8
      keep-alive:
      - timeout=5, max=100
      server:
      - llama.cpp
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
version: 1
