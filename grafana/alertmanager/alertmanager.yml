route:
  receiver: on-call
  # An alert has already waited for its evidence, so it is held only long enough to be grouped.
  group_by: [alertname, group]
  group_wait: 5s
  group_interval: 30s
  repeat_interval: 4h

receivers:
  # No one is notified until this names a destination, for example:
  #   webhook_configs:
  #     - url: https://chat.example.com/hook
  - name: on-call
