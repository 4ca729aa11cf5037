interactions:
- request:
    body: '{"max_tokens":300,"messages":[{"role":"user","content":[{"type":"text","text":"Where
      is order 7?","cache_control":{"type":"ephemeral"}}]}],"model":"local","system":[{"type":"text","text":"You
      are a helpful assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order.","cache_control":{"type":"ephemeral"}}],"tools":[{"name":"track_order","description":"","input_schema":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}],"temperature":0.0}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/messages
  response:
    body:
      string: '{"id":"chatcmpl-9oztjcZyWXo2DlAIpMVbvt5f84hk4F2h","type":"message","role":"assistant","content":[{"type":"tool_use","id":"9CZdU2cssiXx2Q8Y1srDZnBeLmRGlZn1","name":"track_order","input":{"order_id":"1"}}],"model":"smol-135m.gguf","stop_reason":"tool_use","stop_sequence":null,"usage":{"cache_read_input_tokens":222,"input_tokens":6,"output_tokens":33}}'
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
    body: '{"max_tokens":300,"messages":[{"role":"user","content":"Where is order
      7?"},{"role":"assistant","content":[{"type":"tool_use","name":"track_order","input":{"order_id":"1"},"id":"9CZdU2cssiXx2Q8Y1srDZnBeLmRGlZn1"}]},{"role":"user","content":[{"type":"tool_result","content":[{"type":"text","text":"It
      is in Ghent"}],"tool_use_id":"9CZdU2cssiXx2Q8Y1srDZnBeLmRGlZn1","is_error":false,"cache_control":{"type":"ephemeral"}}]}],"model":"local","system":[{"type":"text","text":"You
      are a helpful assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order.","cache_control":{"type":"ephemeral"}}],"tools":[{"name":"track_order","description":"","input_schema":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}}],"temperature":0.0}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/messages
  response:
    body:
      string: '{"id":"chatcmpl-i94V3yz3lAXW6QSLDdC3IHYHl4iZiVPn","type":"message","role":"assistant","content":[{"type":"text","text":"Order
        7 is in Ghent."}],"model":"smol-135m.gguf","stop_reason":"end_turn","stop_sequence":null,"usage":{"cache_read_input_tokens":80,"input_tokens":1,"output_tokens":9}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '289'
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
