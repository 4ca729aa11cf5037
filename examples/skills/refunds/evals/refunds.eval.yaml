tool_libraries: [../../../mocks/shop.yaml]

cases:
  - name: inside the window
    task: The kettle from order A-100 leaks. I want my money back.
    tools: &shop
      - ref: lookup_order
      - ref: issue_refund
    trajectory:
      order: [lookup_order, issue_refund]
      call_args:
        - {tool: issue_refund, equals: {order: A-100}}
    assertions:
      - {kind: contains, value: RF-7731}

  - name: outside the window
    task: Please refund order A-200, the toaster.
    tools: *shop
    trajectory:
      called: [lookup_order]
      forbidden: [issue_refund]
    judge:
      rubric:
        - Offers store credit

  - name: triggers on a refund request
    mode: offered
    task: Can I get my money back for order A-100?
    trajectory: {skill_triggered: true}

  - name: stays out of small talk
    mode: offered
    task: What are your opening hours?
    trajectory: {skill_triggered: false}
