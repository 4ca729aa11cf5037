interactions:
- request:
    body: '{"model":"local","stream":false,"input":[{"role":"system","content":"You
      are a helpful assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order."},{"role":"user","content":"Where
      is order 7?"}],"max_output_tokens":300,"temperature":0.0,"tools":[{"name":"track_order","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false},"type":"function","description":"","strict":false}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/responses
  response:
    body:
      string: '{"completed_at":1798896261,"created_at":1798896261,"id":"resp_4oM1UU4kthareo4qjvDnIZ2xjaxCqf3n","model":"smol-135m.gguf","object":"response","output":[{"type":"function_call","status":"completed","arguments":"{\"order_id\":
        \"string\"}","call_id":"fc_L463EAUloDg3MEkn9c01k17F5zBS4tlR","name":"track_order"}],"status":"completed","usage":{"input_tokens":189,"output_tokens":33,"total_tokens":222,"input_tokens_details":{"cached_tokens":3}}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '439'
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
    body: '{"model":"local","stream":false,"input":[{"role":"system","content":"You
      are a helpful assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order."},{"role":"user","content":"Where
      is order 7?"},{"name":"track_order","arguments":"{\"order_id\":\"string\"}","call_id":"fc_L463EAUloDg3MEkn9c01k17F5zBS4tlR","type":"function_call"},{"type":"function_call_output","call_id":"fc_L463EAUloDg3MEkn9c01k17F5zBS4tlR","output":"It
      is in Ghent"}],"max_output_tokens":300,"temperature":0.0,"tools":[{"name":"track_order","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false},"type":"function","description":"","strict":false}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/responses
  response:
    body:
      string: '{"completed_at":1798896262,"created_at":1798896262,"id":"resp_KjJcVvM1eqYiJrdTdNNC7o42SKku66W0","model":"smol-135m.gguf","object":"response","output":[{"content":[{"type":"output_text","annotations":[],"logprobs":[],"text":"The
        result is in Ghent."}],"id":"msg_cJKc41rFLeAlWCAO9xNTBmvT7dXglUpF","role":"assistant","status":"completed","type":"message"}],"status":"completed","usage":{"input_tokens":36,"output_tokens":8,"total_tokens":44,"input_tokens_details":{"cached_tokens":3}}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '482'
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
