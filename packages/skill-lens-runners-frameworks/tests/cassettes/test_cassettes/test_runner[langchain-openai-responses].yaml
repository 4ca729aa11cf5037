interactions:
- request:
    body: '{"model":"local","stream":false,"max_output_tokens":300,"temperature":0.0,"input":[{"content":"You
      are a helpful assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order.","role":"system","type":"message"},{"content":"Where
      is order 7?","role":"user","type":"message"}],"tools":[{"type":"function","name":"track_order","description":"","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false},"strict":false}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/responses
  response:
    body:
      string: '{"completed_at":1798896274,"created_at":1798896274,"id":"resp_el9QjXFVIGkOkJBRF2sCnIdRtRrwy3Ci","model":"smol-135m.gguf","object":"response","output":[{"type":"function_call","status":"completed","arguments":"{\"order_id\":
        \"string\"}","call_id":"fc_VJH8Ic3f1MhIxjHyh05VO6ZCqyHbPrx8","name":"track_order"}],"status":"completed","usage":{"input_tokens":189,"output_tokens":33,"total_tokens":222,"input_tokens_details":{"cached_tokens":188}}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '441'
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
    body: '{"model":"local","stream":false,"max_output_tokens":300,"temperature":0.0,"input":[{"content":"You
      are a helpful assistant. Carry out the user''s request.\n\nFollow these instructions.\n\n#
      orders\n\nTracks orders\n\nUse track_order to find an order.","role":"system","type":"message"},{"content":"Where
      is order 7?","role":"user","type":"message"},{"arguments":"{\"order_id\": \"string\"}","call_id":"fc_VJH8Ic3f1MhIxjHyh05VO6ZCqyHbPrx8","name":"track_order","type":"function_call","status":"completed"},{"type":"function_call_output","output":"It
      is in Ghent","call_id":"fc_VJH8Ic3f1MhIxjHyh05VO6ZCqyHbPrx8"}],"tools":[{"type":"function","name":"track_order","description":"","parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false},"strict":false}]}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:18552/v1/responses
  response:
    body:
      string: '{"completed_at":1798896274,"created_at":1798896274,"id":"resp_c5VU6yA27PCV8CiFqTZ3w0Jgqcq9AHRF","model":"smol-135m.gguf","object":"response","output":[{"content":[{"type":"output_text","annotations":[],"logprobs":[],"text":"The
        result is in Ghent."}],"id":"msg_OWmlRoxwofR8ASZDnG3sVwmUE0064Zca","role":"assistant","status":"completed","type":"message"}],"status":"completed","usage":{"input_tokens":36,"output_tokens":8,"total_tokens":44,"input_tokens_details":{"cached_tokens":35}}}'
    headers:
      access-control-allow-origin:
      - ''
      content-length:
      - '483'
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
