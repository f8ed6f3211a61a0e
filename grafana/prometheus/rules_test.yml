# promtool test rules grafana/prometheus/rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: two fronts give one alert, which ends when they say so
    interval: 1m
    input_series:
      - series: trustmon_ready{job="trustmon", instance="a"}
        values: 1x20
      - series: trustmon_ready{job="trustmon", instance="b"}
        values: 1x20
      - series: &drop trustmon_alert_firing{job="trustmon", instance="a", kind="TrustDrop", subject="eu \"1\"", group="rpc", severity="critical", cause="failures", alternative="us", alternative_state="healthy", title="Trust dropped", measure="good_share", silenced="false"}
        values: _ 1x4 stale
      - series: &drop-b trustmon_alert_firing{job="trustmon", instance="b", kind="TrustDrop", subject="eu \"1\"", group="rpc", severity="critical", cause="failures", alternative="us", alternative_state="healthy", title="Trust dropped", measure="good_share", silenced="false"}
        values: _ _ 1x3 stale
      - series: &after trustmon_alert_after{job="trustmon", instance="a", kind="TrustDrop", subject="eu \"1\""}
        values: _ 0.25x4 stale
      - series: &after-b trustmon_alert_after{job="trustmon", instance="b", kind="TrustDrop", subject="eu \"1\""}
        values: _ _ 0.25x3 stale
      - series: &before trustmon_alert_before{job="trustmon", instance="a", kind="TrustDrop", subject="eu \"1\""}
        values: _ 0.99x4 stale
    alert_rule_test:
      - { eval_time: 0m, alertname: TrustDrop }
      - eval_time: 3m
        alertname: TrustDrop
        exp_alerts:
          - exp_labels: &warning { job: trustmon, kind: TrustDrop, subject: eu "1", group: rpc, severity: warning }
            exp_annotations: &failures
              summary: 'Trust dropped: eu "1" (failures)'
              description: "good share: 25%, from 99%. Best alternative: us."
              cause: failures
              alternative: us
          - exp_labels: &page { job: trustmon, kind: TrustDrop, subject: eu "1", group: rpc, severity: critical }
            exp_annotations: *failures
      - { eval_time: 6m, alertname: TrustDrop }

  - name: a warning goes on beside its page, and new advice changes only the annotations
    interval: 1m
    input_series:
      - { series: 'trustmon_ready{job="trustmon", instance="a"}', values: 1x10 }
      - series: &blip trustmon_alert_firing{job="trustmon", instance="a", kind="TrustDrop", subject="eu \"1\"", group="rpc", severity="warning", cause="failures", alternative="us", alternative_state="healthy", title="Trust dropped", measure="good_share", silenced="false"}
        values: 1 1 stale
      - { series: *drop, values: _ _ 1 1 stale }
      - series: trustmon_alert_firing{job="trustmon", instance="a", kind="TrustDrop", subject="eu \"1\"", group="rpc", severity="critical", cause="slowness", alternative="spare", alternative_state="unknown", title="Trust dropped", measure="good_share", silenced="false"}
        values: _ _ _ _ 1 1 stale
      - { series: *after, values: 0.25x5 stale }
      - { series: *before, values: 0.99x5 stale }
    alert_rule_test:
      - eval_time: 1m
        alertname: TrustDrop
        exp_alerts: [{ exp_labels: *warning, exp_annotations: *failures }]
      - eval_time: 5m
        alertname: TrustDrop
        exp_alerts:
          - exp_labels: *warning
            exp_annotations: &slowness
              summary: 'Trust dropped: eu "1" (slowness)'
              description: "good share: 25%, from 99%. Best alternative: spare (untested)."
              cause: slowness
              alternative: spare
          - { exp_labels: *page, exp_annotations: *slowness }
      - { eval_time: 6m, alertname: TrustDrop }
    promql_expr_test:
      # The times since which they have been active without a break.
      - expr: max by (severity) (ALERTS_FOR_STATE{alertname="TrustDrop"})
        eval_time: 5m
        exp_samples:
          - { labels: '{severity="warning"}', value: 0 }
          - { labels: '{severity="critical"}', value: 120 }

  - name: a blip is never critical
    interval: 1m
    input_series:
      - { series: 'trustmon_ready{job="trustmon", instance="a"}', values: 1x10 }
      - { series: *blip, values: 1 1 stale }
      - { series: *after, values: 0.25 0.25 stale }
    promql_expr_test:
      - expr: count by (severity) (count_over_time(ALERTS{alertname="TrustDrop"}[10m]))
        eval_time: 5m
        exp_samples: [{ labels: '{severity="warning"}', value: 1 }]

  - name: a silenced alert notifies no one, even if it had paged
    interval: 1m
    input_series:
      - { series: 'trustmon_ready{job="trustmon", instance="a"}', values: 1x10 }
      - { series: *drop, values: 1 1 stale }
      - series: trustmon_alert_firing{job="trustmon", instance="a", kind="TrustDrop", subject="eu \"1\"", group="rpc", severity="critical", cause="failures", alternative="us", alternative_state="healthy", title="Trust dropped", measure="good_share", silenced="true"}
        values: _ _ 1x8
      - { series: *after, values: 0.25x10 }
    alert_rule_test:
      - { eval_time: 2m, alertname: TrustDrop }

  - name: a group with no upstream says where to look
    interval: 1m
    input_series:
      - { series: 'trustmon_ready{job="trustmon"}', values: 1 }
      - { series: 'trustmon_alert_firing{job="trustmon", kind="GroupFailing", subject="rpc", group="rpc", severity="warning", title="Whole group failing", measure="success_share", cause="no_upstream"}', values: 1 }
      - { series: 'trustmon_alert_before{job="trustmon", kind="GroupFailing", subject="rpc"}', values: 1 }
      - { series: 'trustmon_alert_after{job="trustmon", kind="GroupFailing", subject="rpc"}', values: 0.25 }
    alert_rule_test:
      - alertname: GroupFailing
        exp_alerts:
          - exp_labels: { job: trustmon, kind: GroupFailing, subject: rpc, group: rpc, severity: warning }
            exp_annotations:
              summary: "Whole group failing: rpc (no upstream)"
              description: "success share: 25%, from 100%. The other calls reached no service: look at the group's health checks and service discovery."
              cause: no_upstream
              alternative: ""

  - name: a wrong clock is a warning that names the reporter
    interval: 1m
    input_series:
      - { series: 'trustmon_user_clock_offset_seconds{job="trustmon", instance="a", user="edge"}', values: -10800+0x10 }
      - { series: 'trustmon_user_clock_offset_seconds{job="trustmon", instance="b", user="edge"}', values: -10800+0x10 }
    alert_rule_test:
      - { eval_time: 4m, alertname: TrustmonClockOff }
      - eval_time: 6m
        alertname: TrustmonClockOff
        exp_alerts:
          - exp_labels: { job: trustmon, user: edge, severity: warning }
            exp_annotations:
              summary: The clock of the reporter edge is off
              description: Its stamps are off by -3h 0m 0s, where a minus means behind. Check its clock and time zone, or what delays its reports.

  - name: an alert is held while the monitor is away, and the absence is an alert
    interval: 1m
    input_series:
      - series: up{job="trustmon", instance="a"}
        values: 1x4 0+0x29 1x5
      - series: trustmon_ready{job="trustmon", instance="a"}
        values: 1x4 stale _x29 1x5
      - { series: *drop, values: 1x4 stale }
      - { series: *after, values: 0.25x4 stale }
      - { series: *before, values: 0.99x4 stale }
    alert_rule_test:
      - { eval_time: 4m, alertname: TrustmonAbsent }
      - eval_time: 30m
        alertname: TrustDrop
        exp_alerts:
          - exp_labels: *warning
            exp_annotations: &held
              summary: 'Trust dropped: eu "1" (failures)'
              description: "good share: 25%. Best alternative: us."
              cause: failures
              alternative: us
          - { exp_labels: *page, exp_annotations: *held }
      - eval_time: 30m
        alertname: TrustmonAbsent
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Prometheus reaches no trustmon server
              description: No new alert can fire, and those that were firing are held.
      - { eval_time: 37m, alertname: TrustDrop }
      - { eval_time: 37m, alertname: TrustmonAbsent }

  - name: one front that is cut off neither keeps an alert nor pages
    interval: 1m
    input_series:
      - { series: 'up{job="trustmon", instance="a"}', values: 1x10 }
      - { series: 'up{job="trustmon", instance="c"}', values: 0+0x10 }
      - { series: 'trustmon_ready{job="trustmon", instance="a"}', values: 1x10 }
      - { series: 'trustmon_ready{job="trustmon", instance="b"}', values: 0+0x10 }
      - { series: 'trustmon_dependency_up{job="trustmon", instance="a", dependency="redis"}', values: 1x10 }
      - { series: 'trustmon_dependency_up{job="trustmon", instance="b", dependency="redis"}', values: 0+0x10 }
      - { series: 'trustmon_scores_stale{job="trustmon", instance="a"}', values: 0+0x10 }
      - { series: 'trustmon_scores_stale{job="trustmon", instance="b"}', values: 1x10 }
      - { series: *drop-b, values: 1x10 }
      - { series: *after-b, values: 0.25x10 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 10m }

  - name: each alert is told in its own measure, and a kind with no rule or figures still arrives
    interval: 1m
    input_series:
      - { series: 'trustmon_ready{job="trustmon"}', values: 1 }
      - { series: 'trustmon_alert_firing{job="trustmon", kind="LatencyShift", subject="s", severity="warning", title="Slower than usual", measure="response_time", cause="slowness"}', values: 1 }
      - { series: 'trustmon_alert_before{job="trustmon", kind="LatencyShift", subject="s"}', values: 0.02 }
      - { series: 'trustmon_alert_after{job="trustmon", kind="LatencyShift", subject="s"}', values: 0.3 }
      - { series: 'trustmon_alert_firing{job="trustmon", kind="CallsFailing", subject="s", severity="warning", title="Calls failing", measure="success_share", cause="refusals"}', values: 1 }
      - { series: 'trustmon_alert_after{job="trustmon", kind="CallsFailing", subject="s"}', values: 0 }
      - { series: 'trustmon_alert_firing{job="trustmon", kind="GroupFailing", subject="rpc", group="rpc", severity="warning", title="Whole group failing", measure="success_share", cause="failures"}', values: 1 }
      - { series: 'trustmon_alert_before{job="trustmon", kind="GroupFailing", subject="rpc"}', values: 0.9999 }
      - { series: 'trustmon_alert_after{job="trustmon", kind="GroupFailing", subject="rpc"}', values: 0.5 }
      - { series: 'trustmon_alert_firing{job="trustmon", kind="CallerSilent", subject="u", severity="warning", title="Reports nothing", measure="calls_per_second", cause="silence"}', values: 1 }
      - { series: 'trustmon_alert_before{job="trustmon", kind="CallerSilent", subject="u"}', values: 2.5 }
      - { series: 'trustmon_alert_after{job="trustmon", kind="CallerSilent", subject="u"}', values: 0 }
      - { series: 'trustmon_alert_firing{job="trustmon", kind="CertificateExpiring", subject="s", severity="warning", title="Certificate expiring", measure="", cause="age"}', values: 1 }
    alert_rule_test:
      - alertname: LatencyShift
        exp_alerts:
          - exp_labels: { job: trustmon, kind: LatencyShift, subject: s, severity: warning }
            exp_annotations:
              summary: "Slower than usual: s (slowness)"
              description: "response time: 300ms, from 20ms."
              cause: slowness
              alternative: ""
      - alertname: CallsFailing
        exp_alerts:
          - exp_labels: { job: trustmon, kind: CallsFailing, subject: s, severity: warning }
            exp_annotations:
              summary: "Calls failing: s (refusals)"
              description: "success share: 0%."
              cause: refusals
              alternative: ""
      - alertname: GroupFailing
        exp_alerts:
          - exp_labels: { job: trustmon, kind: GroupFailing, subject: rpc, group: rpc, severity: warning }
            exp_annotations:
              summary: "Whole group failing: rpc (failures)"
              description: "success share: 50%, from 99.99%."
              cause: failures
              alternative: ""
      - alertname: CallerSilent
        exp_alerts:
          - exp_labels: { job: trustmon, kind: CallerSilent, subject: u, severity: warning }
            exp_annotations:
              summary: "Reports nothing: u (silence)"
              description: "calls per second: 0, from 2.5."
              cause: silence
              alternative: ""
      - alertname: TrustmonAlert
        exp_alerts:
          - exp_labels: { job: trustmon, kind: CertificateExpiring, subject: s, severity: warning }
            exp_annotations:
              summary: "Certificate expiring: s (age)"
              description: ""
              cause: age
              alternative: ""

  - name: a busy monitor that keeps up raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="trustmon", instance="a"}', values: 1x20 }
      - { series: 'trustmon_lag_records{job="trustmon", instance="a"}', values: 50000x20 }
      - { series: 'trustmon_engine_time_seconds{job="trustmon", instance="a"}', values: 0+60x20 }
      - { series: 'trustmon_missing_records{job="trustmon", instance="a"}', values: 7x20 }
      - { series: 'trustmon_calls_accepted_total{job="trustmon", instance="a"}', values: 0+6000x20 }
      - { series: 'trustmon_calls_accepted_total{job="trustmon", instance="b"}', values: 0+6000x20 }
      # 0.8% at each of two fronts is still 0.8%.
      - { series: 'trustmon_calls_rejected_total{job="trustmon", instance="a", reason="bad_time"}', values: 0+48x20 }
      - { series: 'trustmon_calls_rejected_total{job="trustmon", instance="b", reason="bad_time"}', values: 0+48x20 }
      - { series: 'trustmon_webhook_oldest_owed_seconds{job="trustmon", instance="a", receiver="chat"}', values: 20x20 }
      - { series: 'trustmon_webhook_last_drop_timestamp_seconds{job="trustmon", instance="a", receiver="chat"}', values: 0x20 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 20m }

  - name: each trouble of the monitor itself is one alert, with two fronts
    interval: 1m
    input_series:
      - { series: 'up{job="trustmon", instance="a"}', values: 1x20 }
      - { series: 'trustmon_dependency_up{job="trustmon", instance="a", dependency="kafka"}', values: 0+0x20 }
      - { series: 'trustmon_dependency_up{job="trustmon", instance="b", dependency="kafka"}', values: 0+0x20 }
      - { series: 'trustmon_scores_stale{job="trustmon", instance="a"}', values: 1x20 }
      - { series: 'trustmon_lag_records{job="trustmon", instance="a"}', values: 100+100x20 }
      - { series: 'trustmon_lag_records{job="trustmon", instance="b"}', values: 100+100x20 }
      - { series: 'trustmon_engine_time_seconds{job="trustmon", instance="a"}', values: 0+20x20 }
      - { series: 'trustmon_missing_records{job="trustmon", instance="a"}', values: 0+0x9 40x10 }
      - { series: 'trustmon_calls_accepted_total{job="trustmon", instance="a"}', values: 0+6000x20 }
      - { series: 'trustmon_calls_rejected_total{job="trustmon", instance="a", reason="bad_time"}', values: 0+120x20 }
      - { series: 'trustmon_calls_rejected_total{job="trustmon", instance="b", reason="bad_time"}', values: 0+120x20 }
      - { series: 'trustmon_webhook_oldest_owed_seconds{job="trustmon", instance="a", receiver="chat"}', values: 0+60x20 }
      - { series: 'trustmon_webhook_oldest_owed_seconds{job="trustmon", instance="b", receiver="chat"}', values: 0+60x20 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="TrustmonDependencyDown"}', value: 1 }
          - { labels: '{alertname="TrustmonScoresStale"}', value: 1 }
          - { labels: '{alertname="TrustmonLagging"}', value: 1 }
          - { labels: '{alertname="TrustmonRejectingCalls"}', value: 1 }
          - { labels: '{alertname="TrustmonMissedRecords"}', value: 1 }
          - { labels: '{alertname="TrustmonWebhookFailing"}', value: 1 }

  - name: one refused notice is an alert for an hour, even if no scrape came before it
    interval: 1m
    input_series:
      - { series: 'trustmon_webhook_last_drop_timestamp_seconds{job="trustmon", instance="a", receiver="chat"}', values: _x2 90x70 }
      - { series: 'trustmon_webhook_last_drop_timestamp_seconds{job="trustmon", instance="b", receiver="chat"}', values: _x2 90x70 }
      - { series: 'trustmon_webhook_last_drop_timestamp_seconds{job="trustmon", instance="a", receiver="pager"}', values: 0x72 }
    promql_expr_test:
      - expr: count by (receiver) (ALERTS{alertname="TrustmonWebhookFailing", alertstate="firing"})
        eval_time: 2m
        exp_samples: [{ labels: '{receiver="chat"}', value: 1 }]
      - expr: count by (receiver) (ALERTS{alertname="TrustmonWebhookFailing", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{ labels: '{receiver="chat"}', value: 1 }]
      - expr: count by (receiver) (ALERTS{alertname="TrustmonWebhookFailing", alertstate="firing"})
        eval_time: 63m

  - name: a dead receiver is an alert while others work, until its notice leaves
    interval: 1m
    input_series:
      - { series: 'trustmon_webhook_oldest_owed_seconds{job="trustmon", instance="a", receiver="chat"}', values: 0+60x10 0x5 }
      - { series: 'trustmon_webhook_oldest_owed_seconds{job="trustmon", instance="a", receiver="pager"}', values: 0x16 }
    promql_expr_test:
      - expr: count by (receiver) (ALERTS{alertname="TrustmonWebhookFailing", alertstate="firing"})
        eval_time: 4m
      - expr: count by (receiver) (ALERTS{alertname="TrustmonWebhookFailing", alertstate="firing"})
        eval_time: 7m
        exp_samples: [{ labels: '{receiver="chat"}', value: 1 }]
      - expr: count by (receiver) (ALERTS{alertname="TrustmonWebhookFailing", alertstate="firing"})
        eval_time: 12m

  - name: a front with old state does not make a notice overdue
    interval: 1m
    input_series:
      - { series: 'trustmon_webhook_oldest_owed_seconds{job="trustmon", instance="a", receiver="chat"}', values: 0+60x10 }
      - { series: 'trustmon_webhook_oldest_owed_seconds{job="trustmon", instance="b", receiver="chat"}', values: 0x10 }
    promql_expr_test:
      - expr: count by (receiver) (ALERTS{alertname="TrustmonWebhookFailing", alertstate="firing"})
        eval_time: 10m

  - name: under the Operator two pods give one alert, and two namespaces two
    interval: 1m
    input_series:
      - { series: 'trustmon_dependency_up{job="trustmon", namespace="prod", service="trustmon", pod="a", instance="1", dependency="redis"}', values: 0x5 }
      - { series: 'trustmon_dependency_up{job="trustmon", namespace="prod", service="trustmon", pod="b", instance="2", dependency="redis"}', values: 0x5 }
      - { series: 'trustmon_dependency_up{job="trustmon", namespace="test", service="trustmon", pod="c", instance="3", dependency="redis"}', values: 0x5 }
      - { series: 'trustmon_scores_stale{job="trustmon", namespace="prod", service="trustmon", pod="a", instance="1"}', values: 1x5 }
      - { series: 'trustmon_scores_stale{job="trustmon", namespace="prod", service="trustmon", pod="b", instance="2"}', values: 0x5 }
      - { series: 'up{job="prod/trustmon", namespace="prod", pod="a", instance="1"}', values: 1x5 }
    promql_expr_test:
      - expr: count by (alertname, namespace) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples:
          - { labels: '{alertname="TrustmonDependencyDown", namespace="prod"}', value: 1 }
          - { labels: '{alertname="TrustmonDependencyDown", namespace="test"}', value: 1 }
