interactions:
- request:
    body: '{"model":"local","stream":false,"messages":[{"content":"You are a helpful
      assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order.","role":"system"},{"content":"Where
      is order 7?","role":"user"}],"temperature":0.0,"tools":[{"type":"function","function":{"name":"track_order","description":"","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}}],"max_tokens":300}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"track_order","arguments":"{\"order_id\":
        \"7\"}"},"id":"HdFmJlMI1g9kgEL9CbxfbrLrpGKOXjQN"}]}}],"created":1798896270,"model":"smol-135m.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":33,"prompt_tokens":234,"total_tokens":267,"prompt_tokens_details":{"cached_tokens":222}},"id":"chatcmpl-VnWp4GPcZJ2dhlyxoSTRn2OrGhJUuVOE","timings":{"cache_n":222,"prompt_n":12,"prompt_ms":335.005,"prompt_per_token_ms":27.917083333333334,"prompt_per_second":35.82036089013597,"predicted_n":33,"predicted_ms":1494.124,"predicted_per_token_ms":45.27648484848485,"predicted_per_second":22.08652026203983}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '781'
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
      is order 7?","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"HdFmJlMI1g9kgEL9CbxfbrLrpGKOXjQN","function":{"name":"track_order","arguments":"{\"order_id\":
      \"7\"}"}}]},{"content":"It is in Ghent","role":"tool","tool_call_id":"HdFmJlMI1g9kgEL9CbxfbrLrpGKOXjQN"}],"temperature":0.0,"tools":[{"type":"function","function":{"name":"track_order","description":"","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}}],"max_tokens":300}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"stop","index":0,"message":{"role":"assistant","content":"Order
        7 is in Ghent."}}],"created":1798896271,"model":"smol-135m.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":9,"prompt_tokens":81,"total_tokens":90,"prompt_tokens_details":{"cached_tokens":47}},"id":"chatcmpl-hRs9tRQ2WRw1whaTXmcaBYs6lIn6nwHn","timings":{"cache_n":47,"prompt_n":34,"prompt_ms":832.687,"prompt_per_token_ms":24.49079411764706,"prompt_per_second":40.83166904250937,"predicted_n":9,"predicted_ms":467.817,"predicted_per_token_ms":51.97966666666667,"predicted_per_second":19.238291896190177}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '643'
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
