route:
  receiver: warnings
  group_by: [alertname, group]
  # Longer than `alerts.page_after`, so that trouble which pages is announced only by its page.
  group_wait: 1m
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: [severity="critical"]
      receiver: on-call
      # A page has already waited for its evidence, so it is held only long enough to be grouped.
      group_wait: 5s
      group_interval: 30s
      repeat_interval: 4h

inhibit_rules:
  # A warning goes on firing beside its page, so that it is never announced as resolved too early.
  - source_matchers: [severity="critical"]
    target_matchers: [severity="warning"]
    equal: [alertname, job, namespace, kind, subject]
  # A group's page stands for its services.
  - source_matchers: [severity="critical", kind="GroupFailing"]
    target_matchers: [severity="warning", kind=~"TrustDrop|CallsFailing"]
    equal: [job, namespace, group]

receivers:
  # No one is notified until these name a destination, for example:
  #   webhook_configs:
  #     - url: https://chat.example.com/hook
  - name: on-call
  - name: warnings
