interactions:
- request:
    body: '{"max_tokens":300,"messages":[{"role":"user","content":"Where is order
      7?"}],"model":"local","system":"You are a helpful assistant. Carry out the user''s
      request.\n\nFollow these instructions.\n\n# orders\n\nTracks orders\n\nUse track_order
      to find an order.","tools":[{"name":"track_order","description":"","input_schema":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}],"temperature":0.0}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/messages
  response:
    body:
      string: '{"id":"chatcmpl-mJXf5Vb1YtnrIsDK62zJYdQN5QGmn5QF","type":"message","role":"assistant","content":[{"type":"tool_use","id":"BYTDL1qEMUtKILnRJLvW2hI9FPW1yqja","name":"track_order","input":{"order_id":"7"}}],"model":"smol.gguf","stop_reason":"tool_use","stop_sequence":null,"usage":{"cache_read_input_tokens":233,"input_tokens":1,"output_tokens":33}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '346'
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
    body: '{"max_tokens":300,"messages":[{"role":"user","content":"Where is order
      7?"},{"role":"assistant","content":[{"type":"tool_use","name":"track_order","input":{"order_id":"7"},"id":"BYTDL1qEMUtKILnRJLvW2hI9FPW1yqja"}]},{"role":"user","content":[{"type":"tool_result","content":"It
      is in Ghent","tool_use_id":"BYTDL1qEMUtKILnRJLvW2hI9FPW1yqja","is_error":false}]}],"model":"local","system":"You
      are a helpful assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order.","tools":[{"name":"track_order","description":"","input_schema":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}],"temperature":0.0}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/messages
  response:
    body:
      string: '{"id":"chatcmpl-pHkrXI9I0kcHw900v7yfNEfoRObeeA7m","type":"message","role":"assistant","content":[{"type":"text","text":"Order
        7 is in Ghent."}],"model":"smol.gguf","stop_reason":"end_turn","stop_sequence":null,"usage":{"cache_read_input_tokens":80,"input_tokens":1,"output_tokens":9}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '284'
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
