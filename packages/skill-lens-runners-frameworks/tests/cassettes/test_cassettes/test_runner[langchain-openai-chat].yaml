interactions:
- request:
    body: '{"model":"local","stream":false,"messages":[{"content":"You are a helpful
      assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order.","role":"system"},{"content":"Where
      is order 7?","role":"user"}],"max_completion_tokens":300,"temperature":0.0,"tools":[{"type":"function","function":{"name":"track_order","description":"","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"track_order","arguments":"{\"order_id\":
        \"7\"}"},"id":"hpPXn8t5gW5IofUDODs6fiVVssZ2l2CY"}]}}],"created":1798878949,"model":"smol.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":33,"prompt_tokens":234,"total_tokens":267,"prompt_tokens_details":{"cached_tokens":222}},"id":"chatcmpl-zbKav6I0o737jKLTCcWaPL1EJIMxYlXa","timings":{"cache_n":222,"prompt_n":12,"prompt_ms":125.397,"prompt_per_token_ms":10.44975,"prompt_per_second":95.69606928395416,"predicted_n":33,"predicted_ms":607.753,"predicted_per_token_ms":18.416757575757575,"predicted_per_second":54.298374504115976}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '767'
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
    body: '{"model":"local","stream":false,"messages":[{"content":"You are a helpful
      assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order.","role":"system"},{"content":"Where
      is order 7?","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"hpPXn8t5gW5IofUDODs6fiVVssZ2l2CY","function":{"name":"track_order","arguments":"{\"order_id\":
      \"7\"}"}}]},{"content":"It is in Ghent","role":"tool","tool_call_id":"hpPXn8t5gW5IofUDODs6fiVVssZ2l2CY"}],"max_completion_tokens":300,"temperature":0.0,"tools":[{"type":"function","function":{"name":"track_order","description":"","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"stop","index":0,"message":{"role":"assistant","content":"Order
        7 is in Ghent."}}],"created":1798878949,"model":"smol.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":9,"prompt_tokens":81,"total_tokens":90,"prompt_tokens_details":{"cached_tokens":47}},"id":"chatcmpl-oathJQFGU2mjd06UBEMQq6ueuwAySUx5","timings":{"cache_n":47,"prompt_n":34,"prompt_ms":185.202,"prompt_per_token_ms":5.447117647058824,"prompt_per_second":183.58333063357847,"predicted_n":9,"predicted_ms":95.655,"predicted_per_token_ms":10.628333333333334,"predicted_per_second":94.08812921436413}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '638'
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
