# trustmon decides when its alerts fire and end. These rules carry them to Alertmanager, and watch
# trustmon itself. Several fronts export the same series, so every rule drops the labels that tell
# them apart, and the `service` that the Prometheus Operator gives its targets.
# The runbook is docs/alerts.md, and rules_test.yml holds the cases for `promtool test rules`.
groups:
  - name: trustmon-alerts
    rules:
      # Each firing alert that is not silenced, with its measure as the value. While no front is
      # ready the series repeats itself, because missing data must not resolve an alert.
      - record: subject:trustmon_alert_after:firing
        expr: |
          max without (instance, pod, node, service, silenced) (
            (
              trustmon_alert_firing{silenced!="true"}
              * on (job, instance, kind, subject) group_left trustmon_alert_after
              or trustmon_alert_firing{silenced!="true"} * NaN
            )
            and on (job, instance) trustmon_ready == 1
          )
          or (subject:trustmon_alert_after:firing unless on (job, namespace) trustmon_ready == 1)

      # To Alertmanager, other labels are another alert. So what changes while an alert fires is
      # dropped here and looked up by the annotations, and a warning goes on beside its page.
      - record: severity:trustmon_alert_after:firing
        expr: |
          max without (cause, alternative, alternative_state, title, measure) (
            subject:trustmon_alert_after:firing
            or label_replace(subject:trustmon_alert_after:firing, "severity", "warning", "", "")
          )

      - alert: TrustDrop
        expr: severity:trustmon_alert_after:firing{kind="TrustDrop"}
        annotations: &annotations
          summary: >-
            {{ with printf "subject:trustmon_alert_after:firing{job=%q,namespace=%q,kind=%q,subject=%q}"
            $labels.job $labels.namespace $labels.kind $labels.subject | query }}
            {{- or (. | first | label "title") $labels.kind }}: {{ $labels.subject }}
            {{- with . | first | label "cause" }} ({{ reReplaceAll "_" " " . }}){{ end }}{{ end }}
          description: >-
            {{ define "figure" }}{{ $measure := .Labels.measure }}
            {{- if match "_share$|^trust$" $measure }}{{ humanizePercentage .Value }}
            {{- else if eq $measure "response_time" }}{{ humanizeDuration .Value }}
            {{- else }}{{ printf "%.3g" .Value }}{{ end }}{{ end }}
            {{- with printf "subject:trustmon_alert_after:firing{job=%q,namespace=%q,kind=%q,subject=%q}"
            $labels.job $labels.namespace $labels.kind $labels.subject | query }}
            {{- $alert := first . }}
            {{- with $alert.Labels.measure }}{{ reReplaceAll "_" " " . }}: {{ template "figure" $alert }}
            {{- with printf "label_replace(max(trustmon_alert_before{job=%q,namespace=%q,kind=%q,subject=%q}), 'measure', %q, '', '')"
            $labels.job $labels.namespace $labels.kind $labels.subject . | query }}, from {{ template "figure" (first .) }}{{ end }}.{{ end }}
            {{- if eq $alert.Labels.cause "no_upstream" }} The other calls reached no service:
            look at the group's health checks and service discovery.{{ end }}
            {{- with $alert.Labels.alternative }} Best alternative: {{ . }}
            {{- if match "unknown|silent" $alert.Labels.alternative_state }} (untested){{ end }}.{{ end }}
            {{- end }}
          cause: >-
            {{ with printf "subject:trustmon_alert_after:firing{job=%q,namespace=%q,kind=%q,subject=%q}"
            $labels.job $labels.namespace $labels.kind $labels.subject | query }}{{ . | first | label "cause" }}{{ end }}
          alternative: >-
            {{ with printf "subject:trustmon_alert_after:firing{job=%q,namespace=%q,kind=%q,subject=%q}"
            $labels.job $labels.namespace $labels.kind $labels.subject | query }}{{ . | first | label "alternative" }}{{ end }}

      # A rule's name is the `alertname`, which routes and silences match on.
      - alert: CallsFailing
        expr: severity:trustmon_alert_after:firing{kind="CallsFailing"}
        annotations: *annotations
      - alert: LatencyShift
        expr: severity:trustmon_alert_after:firing{kind="LatencyShift"}
        annotations: *annotations
      - alert: ServiceSilent
        expr: severity:trustmon_alert_after:firing{kind="ServiceSilent"}
        annotations: *annotations
      - alert: GroupFailing
        expr: severity:trustmon_alert_after:firing{kind="GroupFailing"}
        annotations: *annotations
      - alert: CallerDegraded
        expr: severity:trustmon_alert_after:firing{kind="CallerDegraded"}
        annotations: *annotations
      - alert: ReputationDrop
        expr: severity:trustmon_alert_after:firing{kind="ReputationDrop"}
        annotations: *annotations
      - alert: CallerSilent
        expr: severity:trustmon_alert_after:firing{kind="CallerSilent"}
        annotations: *annotations
      - alert: StreamStopped
        expr: severity:trustmon_alert_after:firing{kind="StreamStopped"}
        annotations: *annotations

      # Any other kind, so that a new one needs no rule of its own.
      - alert: TrustmonAlert
        expr: |
          severity:trustmon_alert_after:firing{
            kind!~"TrustDrop|CallsFailing|LatencyShift|ServiceSilent|GroupFailing",
            kind!~"CallerDegraded|ReputationDrop|CallerSilent|StreamStopped"
          }
        annotations: *annotations

  - name: trustmon-health
    rules:
      - alert: TrustmonAbsent
        # The Operator names a job after its Service, or as NAMESPACE/PODMONITOR.
        expr: absent(up{job=~".*trustmon.*"} == 1)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Prometheus reaches no trustmon server
          description: No new alert can fire, and those that were firing are held.

      - alert: TrustmonDependencyDown
        expr: max without (instance, pod, node, service) (trustmon_dependency_up) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "trustmon cannot use its {{ $labels.dependency }}"
          description: Calls wait or are refused until it is back. /readyz gives the reason.

      - alert: TrustmonScoresStale
        expr: min without (instance, pod, node, service) (trustmon_scores_stale) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: trustmon's scores are out of date
          description: No front has fresh state. Look at the workers and at Redis.

      - alert: TrustmonLagging
        expr: |
          min without (instance, pod, node, service) (trustmon_lag_records) > 0
          and time() - max without (instance, pod, node, service) (trustmon_engine_time_seconds) > 120
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: trustmon is over two minutes behind its input
          description: "{{ $value | humanize }} records wait, so alerts come late. Add workers."

      - alert: TrustmonRejectingCalls
        expr: |
          max without (instance, pod, node, service) (rate(trustmon_calls_rejected_total[5m]))
          > ignoring (reason) group_left
          0.01 * max without (instance, pod, node, service) (rate(trustmon_calls_accepted_total[5m]))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "trustmon rejects calls: {{ $labels.reason }}"
          description: "{{ $value | humanize }} a second, which is over 1% of those that it accepts."

      - alert: TrustmonClockOff
        expr: max without (instance, pod, node, service) (trustmon_user_clock_offset_seconds)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The clock of the reporter {{ $labels.user }} is off"
          description: >-
            Its stamps are off by {{ $value | humanizeDuration }}, where a minus means behind.
            Check its clock and time zone, or what delays its reports.

      - alert: TrustmonMissedRecords
        expr: max without (instance, pod, node, service) (delta(trustmon_missing_records[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: Kafka removed records before trustmon learned them
          description: Raise the topic's retention, or add workers.

      - alert: TrustmonWebhookFailing
        # No rates: notices are rare, and one may be refused before the first scrape. The least age
        # counts, since a front that has lost Redis does not see a notice leave.
        expr: |
          min without (instance, pod, node, service) (trustmon_webhook_oldest_owed_seconds) > 300
          or
          time() - max without (instance, pod, node, service) (
            trustmon_webhook_last_drop_timestamp_seconds > 0
          ) < 3600
        labels:
          severity: warning
        annotations:
          summary: "trustmon cannot notify the webhook {{ $labels.receiver }}"
          description: A notice has waited five minutes, or was dropped in the last hour. The log says why.
