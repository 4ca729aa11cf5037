tools:
  - name: lookup_order
    description: Look up an order by its number.
    parameters: {order: string}
    returns:
      - when: {order: A-100}
        value: '{"item": "kettle", "delivered_days_ago": 6}'
      - when: {order: A-200}
        value: '{"item": "toaster", "delivered_days_ago": 75}'
      - value: no such order
  - name: issue_refund
    description: Refund an order in full.
    parameters: {order: string}
    returns: '{"reference": "RF-7731"}'
