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
        \"7\"}"},"id":"h1rhp2aRGZ9oQJlXYOQGDJoXOn2uxsG1"}]}}],"created":1798879952,"model":"smol.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":33,"prompt_tokens":234,"total_tokens":267,"prompt_tokens_details":{"cached_tokens":222}},"id":"chatcmpl-A75jp3TSaFrlm0qtztGefvV0jvi7NSJF","timings":{"cache_n":222,"prompt_n":12,"prompt_ms":248.624,"prompt_per_token_ms":20.718666666666667,"prompt_per_second":48.265654160499395,"predicted_n":33,"predicted_ms":1429.096,"predicted_per_token_ms":43.3059393939394,"predicted_per_second":23.0915207935646}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '775'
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
      is order 7?","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"h1rhp2aRGZ9oQJlXYOQGDJoXOn2uxsG1","function":{"name":"track_order","arguments":"{\"order_id\":
      \"7\"}"}}]},{"content":"It is in Ghent","role":"tool","tool_call_id":"h1rhp2aRGZ9oQJlXYOQGDJoXOn2uxsG1"}],"max_completion_tokens":300,"temperature":0.0,"tools":[{"type":"function","function":{"name":"track_order","description":"","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"stop","index":0,"message":{"role":"assistant","content":"Order
        7 is in Ghent."}}],"created":1798879953,"model":"smol.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":9,"prompt_tokens":81,"total_tokens":90,"prompt_tokens_details":{"cached_tokens":47}},"id":"chatcmpl-4lVa9ZDeAtZIQP04I9Sfm0KqoilTGV5R","timings":{"cache_n":47,"prompt_n":34,"prompt_ms":377.891,"prompt_per_token_ms":11.114441176470589,"prompt_per_second":89.97303455229154,"predicted_n":9,"predicted_ms":179.796,"predicted_per_token_ms":19.977333333333334,"predicted_per_second":50.05673096175666}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '639'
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
