interactions:
- request:
    body: '{"model":"local","stream":false,"messages":[{"role":"system","content":"You
      are a helpful assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order."},{"role":"user","content":"Where
      is order 7?"}],"temperature":0.0,"tools":[{"type":"function","function":{"name":"track_order","description":"","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}}],"max_tokens":300}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"track_order","arguments":"{\"order_id\":
        \"7\"}"},"id":"IEQu4oGVKAUIwxiQTGnH4eP668ncdM33"}]}}],"created":1798896259,"model":"smol-135m.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":33,"prompt_tokens":234,"total_tokens":267,"prompt_tokens_details":{"cached_tokens":0}},"id":"chatcmpl-W0jVBrhfEv8ONb3qSh1KChgGD67HeA0A","timings":{"cache_n":0,"prompt_n":234,"prompt_ms":641.042,"prompt_per_token_ms":2.7394957264957265,"prompt_per_second":365.0306844169337,"predicted_n":33,"predicted_ms":849.669,"predicted_per_token_ms":25.747545454545453,"predicted_per_second":38.838653640417625}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '779'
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
      is order 7?"},{"role":"assistant","content":null,"tool_calls":[{"id":"IEQu4oGVKAUIwxiQTGnH4eP668ncdM33","type":"function","function":{"name":"track_order","arguments":"{\"order_id\":\"7\"}"}}]},{"role":"tool","tool_call_id":"IEQu4oGVKAUIwxiQTGnH4eP668ncdM33","content":"It
      is in Ghent"}],"temperature":0.0,"tools":[{"type":"function","function":{"name":"track_order","description":"","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}}],"max_tokens":300}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"stop","index":0,"message":{"role":"assistant","content":"Order
        7 is in Ghent."}}],"created":1798896259,"model":"smol-135m.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":9,"prompt_tokens":81,"total_tokens":90,"prompt_tokens_details":{"cached_tokens":42}},"id":"chatcmpl-hiztGwCadratZ13fuZc1So14nsywssrI","timings":{"cache_n":42,"prompt_n":39,"prompt_ms":248.698,"prompt_per_token_ms":6.3768717948717955,"prompt_per_second":156.81670138079116,"predicted_n":9,"predicted_ms":142.158,"predicted_per_token_ms":15.795333333333332,"predicted_per_second":63.309838348879424}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '646'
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
