# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a jump in refusals fires and keeps firing, while steady noise and unknown paths do not
    interval: 1m
    input_series:
      - {series: 'hookwell_refusals_total{source="stripe", reason="no_secret_matched"}', values: 0x480 10+10x60}
      - {series: 'hookwell_refusals_total{source="github", reason="no_signature"}', values: 0+10x540}
      - {series: 'hookwell_refusals_total{source="", reason="unknown_path"}', values: 0x480 500+500x60}
    alert_rule_test:
      - {eval_time: 479m, alertname: HookwellRefusalsJumped, exp_alerts: []}
      - eval_time: 485m
        alertname: HookwellRefusalsJumped
        exp_alerts:
          - exp_labels: {source: stripe, severity: critical}
            exp_annotations:
              summary: "stripe is refusing far more requests than usual"
              description: "`hookwell rejections` says why. A changed secret or a wrong clock loses events once the provider gives up."
      - eval_time: 535m
        alertname: HookwellRefusalsJumped
        exp_alerts:
          - exp_labels: {source: stripe, severity: critical}
            exp_annotations:
              summary: "stripe is refusing far more requests than usual"
              description: "`hookwell rejections` says why. A changed secret or a wrong clock loses events once the provider gives up."

  - name: refusals fire on a deployment with no history
    interval: 1m
    input_series:
      - {series: 'hookwell_refusals_total{source="stripe", reason="clock_skew"}', values: 0+10x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: HookwellRefusalsJumped
        exp_alerts:
          - exp_labels: {source: stripe, severity: critical}
            exp_annotations:
              summary: "stripe is refusing far more requests than usual"
              description: "`hookwell rejections` says why. A changed secret or a wrong clock loses events once the provider gives up."

  - name: one body that is too large is enough
    interval: 1m
    input_series:
      - {series: 'hookwell_refusals_total{source="stripe", reason="too_large"}', values: 0x5 1x50}
      - {series: 'hookwell_refusals_total{source="github", reason="compressed"}', values: 0+1x55}
    alert_rule_test:
      - {eval_time: 5m, alertname: HookwellBodyTooLarge, exp_alerts: []}
      - eval_time: 7m
        alertname: HookwellBodyTooLarge
        exp_alerts:
          - exp_labels: {source: stripe, severity: warning}
            exp_annotations:
              summary: "stripe refused a body for its size"
              description: "If the provider sent it, raise the source's max_body and have it sent again."
      - {eval_time: 45m, alertname: HookwellBodyTooLarge, exp_alerts: []}

  - name: only a source that says what it expects can be silent
    interval: 1m
    input_series:
      - {series: 'hookwell_source_silence_seconds{source="stripe"}', values: 0+60x20}
      - {series: 'hookwell_source_expect_every_seconds{source="stripe"}', values: 600x20}
      - {series: 'hookwell_source_silence_seconds{source="github"}', values: 90000+60x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: HookwellSourceSilent, exp_alerts: []}
      - eval_time: 13m
        alertname: HookwellSourceSilent
        exp_alerts:
          - exp_labels: {source: stripe, severity: warning}
            exp_annotations:
              summary: "stripe has been silent for longer than its expect_every"
              description: "See whether the provider has disabled the endpoint, then run `hookwell backfill stripe`."

  - name: one receiver without its database is enough
    interval: 1m
    input_series:
      - {series: 'hookwell_database_up{instance="a"}', values: 1x10}
      - {series: 'hookwell_database_up{instance="b"}', values: 1x3 0x6}
    alert_rule_test:
      - {eval_time: 3m, alertname: HookwellDatabaseDown, exp_alerts: []}
      - eval_time: 6m
        alertname: HookwellDatabaseDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "A receiver cannot read its database"
              description: "Providers are getting 503, and the alerts on backlog and statuses are blind until it is back."

  - name: an old backlog fires once for all receivers, unless it is paused
    interval: 1m
    input_series:
      - {series: 'hookwell_oldest_pending_age_seconds{destination="billing", instance="a"}', values: 0+60x30}
      - {series: 'hookwell_oldest_pending_age_seconds{destination="billing", instance="b"}', values: 0+60x30}
      - {series: 'hookwell_destination_paused{destination="billing"}', values: 0x30}
      - {series: 'hookwell_oldest_pending_age_seconds{destination="ledger"}', values: 0+60x30}
      - {series: 'hookwell_destination_paused{destination="ledger"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 19m, alertname: HookwellBacklogOld, exp_alerts: []}
      - eval_time: 22m
        alertname: HookwellBacklogOld
        exp_alerts:
          - exp_labels: {destination: billing, severity: critical}
            exp_annotations:
              summary: "A delivery to billing has waited more than 15 minutes"
              description: "`hookwell status` says whether the destination, Temporal or the workers hold it up."

  - name: events that nobody routes
    interval: 1m
    input_series:
      - {series: 'hookwell_oldest_unrouted_age_seconds', values: 0+60x15}
    alert_rule_test:
      - {eval_time: 9m, alertname: HookwellRoutingBehind, exp_alerts: []}
      - eval_time: 12m
        alertname: HookwellRoutingBehind
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "An event has waited more than 5 minutes to be routed"
              description: "The receivers are overloaded, or its source is no longer in their configuration."

  - name: a breaker that stays open fires, and one that closes at once does not
    interval: 1m
    input_series:
      - {series: 'hookwell_breaker_open{destination="billing"}', values: 0 1x5}
      - {series: 'hookwell_breaker_open{destination="ledger"}', values: 0 0 0 1 1 0}
    alert_rule_test:
      - {eval_time: 2m, alertname: HookwellBreakerOpen, exp_alerts: []}
      - eval_time: 4m
        alertname: HookwellBreakerOpen
        exp_alerts:
          - exp_labels: {destination: billing, severity: critical}
            exp_annotations:
              summary: "The breaker of billing is open"
              description: "Its deliveries wait in the inbox, and flow again once a probe succeeds."

  - name: doubt that no lookup settles
    interval: 1m
    input_series:
      - {series: 'hookwell_unfinished_deliveries{destination="billing", status="unknown"}', values: 0 1x9}
      - {series: 'hookwell_unfinished_deliveries{destination="ledger", status="retry"}', values: 3x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: HookwellUnknownEvents, exp_alerts: []}
      - eval_time: 7m
        alertname: HookwellUnknownEvents
        exp_alerts:
          - exp_labels: {destination: billing, severity: critical}
            exp_annotations:
              summary: "Actions at billing may or may not have happened"
              description: "Find out, and say so with `hookwell reconcile`. `hookwell events list --status unknown` lists them."

  - name: dead deliveries fire until they are replayed
    interval: 1m
    input_series:
      - {series: 'hookwell_unfinished_deliveries{destination="billing", status="dead"}', values: 0 2 2 0}
      - {series: 'hookwell_unfinished_deliveries{destination="billing", status="pending"}', values: 9x3}
    alert_rule_test:
      - {eval_time: 0m, alertname: HookwellDeadEvents, exp_alerts: []}
      - eval_time: 2m
        alertname: HookwellDeadEvents
        exp_alerts:
          - exp_labels: {destination: billing, status: dead, severity: warning}
            exp_annotations:
              summary: "billing has dead deliveries"
              description: "Fix the cause, then run `hookwell replay --status dead --destination billing`."
      - {eval_time: 3m, alertname: HookwellDeadEvents, exp_alerts: []}

  - name: an event that keeps failing fires, although it is not waiting during its attempts
    interval: 1m
    input_series:
      - {series: 'hookwell_oldest_retry_age_seconds{destination="billing"}', values: 3500+60x4 0 3860+60x4}
    alert_rule_test:
      - {eval_time: 4m, alertname: HookwellRetryingLong, exp_alerts: []}
      - eval_time: 8m
        alertname: HookwellRetryingLong
        exp_alerts:
          - exp_labels: {destination: billing, severity: warning}
            exp_annotations:
              summary: "billing is still failing an event that came more than an hour ago"
              description: "`hookwell events list --status retry --destination billing` finds it."
