interactions:
- request:
    body: '{"model":"local","stream":false,"messages":[{"role":"system","content":"You
      are a helpful assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order."},{"role":"user","content":"Where
      is order 7?"}],"max_completion_tokens":300,"temperature":0.0,"tool_choice":"auto","tools":[{"type":"function","function":{"name":"track_order","description":"","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"track_order","arguments":"{\"order_id\":
        \"7\"}"},"id":"L3Dh73TzzCjb8reCfqTouK3jVTpEsBvA"}]}}],"created":1798878945,"model":"smol.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":33,"prompt_tokens":234,"total_tokens":267,"prompt_tokens_details":{"cached_tokens":233}},"id":"chatcmpl-aQTlDERNhxFQUAjMEg3wmE7QwjqgUEpy","timings":{"cache_n":233,"prompt_n":1,"prompt_ms":21.114,"prompt_per_token_ms":21.114,"prompt_per_second":47.36193994506015,"predicted_n":33,"predicted_ms":558.455,"predicted_per_token_ms":16.92287878787879,"predicted_per_second":59.09160093472168}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '761'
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
    body: '{"model":"local","stream":false,"messages":[{"role":"system","content":"You
      are a helpful assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order."},{"role":"user","content":"Where
      is order 7?"},{"role":"assistant","content":null,"tool_calls":[{"id":"L3Dh73TzzCjb8reCfqTouK3jVTpEsBvA","type":"function","function":{"name":"track_order","arguments":"{\"order_id\":\"7\"}"}}]},{"role":"tool","tool_call_id":"L3Dh73TzzCjb8reCfqTouK3jVTpEsBvA","content":"It
      is in Ghent"}],"max_completion_tokens":300,"temperature":0.0,"tool_choice":"auto","tools":[{"type":"function","function":{"name":"track_order","description":"","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"stop","index":0,"message":{"role":"assistant","content":"Order
        7 is in Ghent."}}],"created":1798878945,"model":"smol.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":9,"prompt_tokens":81,"total_tokens":90,"prompt_tokens_details":{"cached_tokens":47}},"id":"chatcmpl-g3IV5p5uS502oNQEPne895KHEFnoKasQ","timings":{"cache_n":47,"prompt_n":34,"prompt_ms":119.303,"prompt_per_token_ms":3.508911764705882,"prompt_per_second":284.9886423643999,"predicted_n":9,"predicted_ms":83.724,"predicted_per_token_ms":9.302666666666667,"predicted_per_second":107.49605847785581}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '637'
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
