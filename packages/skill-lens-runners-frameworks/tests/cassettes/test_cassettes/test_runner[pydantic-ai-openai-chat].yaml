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
        \"7\"}"},"id":"6yUH6GiT4sV5WmobBMNJuOJVrMO359r8"}]}}],"created":1798879944,"model":"smol.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":33,"prompt_tokens":234,"total_tokens":267,"prompt_tokens_details":{"cached_tokens":0}},"id":"chatcmpl-6zwS57gKZYm97R7Zg81zwjmGvIJKRnJ5","timings":{"cache_n":0,"prompt_n":234,"prompt_ms":358.178,"prompt_per_token_ms":1.5306752136752138,"prompt_per_second":653.3064565662884,"predicted_n":33,"predicted_ms":560.433,"predicted_per_token_ms":16.982818181818182,"predicted_per_second":58.883042219141274}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '774'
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
      is order 7?"},{"role":"assistant","content":null,"tool_calls":[{"id":"6yUH6GiT4sV5WmobBMNJuOJVrMO359r8","type":"function","function":{"name":"track_order","arguments":"{\"order_id\":\"7\"}"}}]},{"role":"tool","tool_call_id":"6yUH6GiT4sV5WmobBMNJuOJVrMO359r8","content":"It
      is in Ghent"}],"max_completion_tokens":300,"temperature":0.0,"tool_choice":"auto","tools":[{"type":"function","function":{"name":"track_order","description":"","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"stop","index":0,"message":{"role":"assistant","content":"Order
        7 is in Ghent."}}],"created":1798879944,"model":"smol.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":9,"prompt_tokens":81,"total_tokens":90,"prompt_tokens_details":{"cached_tokens":42}},"id":"chatcmpl-vGUhnFACzgcwE9XfEap8ucUn0TNiNiJo","timings":{"cache_n":42,"prompt_n":39,"prompt_ms":182.54,"prompt_per_token_ms":4.680512820512821,"prompt_per_second":213.6518023446916,"predicted_n":9,"predicted_ms":91.914,"predicted_per_token_ms":10.212666666666667,"predicted_per_second":97.9176186435146}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '635'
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
