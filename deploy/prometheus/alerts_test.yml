# promtool test rules alerts_test.yml
# Each case lists every alert that fires, so one that fires wrongly fails it too.
rule_files: [alerts.yml]

tests:
  - name: a healthy bridge with the odd failure raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="aipi-bridge"}', values: 1x4 0 1x10}
      - {series: 'up{job="other"}', values: 0x15}
      - {series: aipi_bridge_nats_connected, values: 1x4 0 1x10}
      - {series: 'aipi_bridge_bot_army_requests_total{subject="bridge.task.list",result="answered"}', values: 0+5x15}
      - {series: 'aipi_bridge_bot_army_requests_total{subject="bridge.task.list",result="failed"}', values: 0+1x15}
      - {series: 'aipi_bridge_bot_army_requests_total{subject="bridge.chat",result="answered"}', values: 0x15}
      - {series: 'aipi_bridge_bot_army_requests_total{subject="bridge.chat",result="failed"}', values: 0x7 1 2x6}
      - {series: 'aipi_bridge_refusals_total{reason="invalid_token"}', values: 0+2x15}
      - {series: 'aipi_bridge_refusals_total{reason="missing_token"}', values: 0+100x15}
      - {series: 'aipi_bridge_nats_errors_total{kind="slow_consumer"}', values: 0+1x15}
      - {series: 'aipi_bridge_last_reload_successful{file="callers"}', values: 1x4 0 1x10}
      - {series: 'aipi_bridge_degraded{part="journal"}', values: 0x4 1 0x10}
      - {series: 'aipi_bridge_mended_total{part="journal"}', values: 0x4 1x11}
      - {series: aipi_bridge_log_lines_dropped_total, values: 0x15}
      - {series: aipi_bridge_panics_total, values: 0x15}
    promql_expr_test:
      - expr: max_over_time(ALERTS{alertstate="firing"}[15m])
        eval_time: 15m
        exp_samples: []

  - name: the bridge is down
    interval: 1m
    input_series:
      - {series: 'up{job="aipi-bridge",instance="a"}', values: 1 0x5}
    promql_expr_test:
      - expr: &firing count by (alertname, tool, subject, caller, file, kind, part) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{alertname="BridgeDown"}', value: 1}]

  - name: a lost broker is not blamed on Bot Army
    interval: 1m
    input_series:
      - {series: aipi_bridge_nats_connected, values: 1 0x10}
      - {series: 'aipi_bridge_bot_army_requests_total{subject="bridge.random.roll",result="answered"}', values: 0x11}
      - {series: 'aipi_bridge_bot_army_requests_total{subject="bridge.random.roll",result="failed"}', values: 0x11}
      - {series: 'aipi_bridge_tool_calls_total{tool="random_roll",outcome="unavailable"}', values: 0+5x11}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="BridgeLostNATS"}', value: 1}]

  - name: one bot stops answering while another is busy
    interval: 1m
    input_series:
      - {series: aipi_bridge_nats_connected, values: 1x30}
      - {series: 'aipi_bridge_bot_army_requests_total{subject="bridge.random.roll",result="answered"}', values: 0+100x30}
      - {series: 'aipi_bridge_bot_army_requests_total{subject="bridge.random.roll",result="failed"}', values: 0x30}
      - {series: 'aipi_bridge_bot_army_requests_total{subject="bridge.task.list",result="answered"}', values: 7x30}
      - {series: 'aipi_bridge_bot_army_requests_total{subject="bridge.task.list",result="failed"}', values: 0x9 1 2 3x18}
    alert_rule_test:
      - alertname: BotArmyNotAnswering
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, subject: bridge.task.list}
            exp_annotations:
              summary: Most requests on bridge.task.list get no usable answer, although NATS is up. Check the bot behind it.
    promql_expr_test:
      - expr: *firing
        eval_time: 13m
        exp_samples: [{labels: '{alertname="BotArmyNotAnswering",subject="bridge.task.list"}', value: 1}]
      - {expr: *firing, eval_time: 30m, exp_samples: []}

  - name: unknown writes that are settled raise nothing, however many follow each other
    interval: 1m
    input_series:
      - {series: 'aipi_bridge_tool_calls_total{tool="gtd_task_create",outcome="outcome_unknown"}', values: 0+1x15}
      - {series: 'aipi_bridge_writes_unknown{tool="gtd_task_create"}', values: 1x15}
      - {series: 'aipi_bridge_oldest_unknown_write_age_seconds{tool="gtd_task_create"}', values: 5 65 125 10x12}
      - {series: 'aipi_bridge_writes_abandoned_total{tool="gtd_task_create"}', values: 0x15}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS[15m])', eval_time: 15m, exp_samples: []}

  - name: a write that stays unknown fires until a while after it is abandoned
    interval: 1m
    input_series:
      - {series: 'aipi_bridge_oldest_unknown_write_age_seconds{tool="gtd_task_create"}', values: 0+60x59 0x30}
      - {series: 'aipi_bridge_writes_abandoned_total{tool="gtd_task_create"}', values: 0x59 1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - expr: *firing
        eval_time: 6m
        exp_samples: &unknown [{labels: '{alertname="BridgeWriteOutcomeUnknown",tool="gtd_task_create"}', value: 1}]
      - {expr: *firing, eval_time: 65m, exp_samples: *unknown}
      - {expr: *firing, eval_time: 80m, exp_samples: []}

  - name: a full disk, until there is room again
    interval: 1m
    input_series:
      - {series: 'aipi_bridge_degraded{part="journal"}', values: 0 1x4 0x5}
      - {series: 'aipi_bridge_degraded{part="bucket"}', values: 0x11}
      - {series: 'aipi_bridge_last_reload_successful{file="callers"}', values: 1x11}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="BridgeDegraded",part="journal"}', value: 1}]
      - {expr: *firing, eval_time: 8m, exp_samples: []}

  - name: lost log lines and a panic
    interval: 1m
    input_series:
      - {series: aipi_bridge_log_lines_dropped_total, values: 0 7x30}
      - {series: aipi_bridge_panics_total, values: 0 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="BridgeDropsLogLines"}', value: 1}
          - {labels: '{alertname="BridgePanicked"}', value: 1}
      - {expr: *firing, eval_time: 30m, exp_samples: []}

  - name: a burst of bad tokens counts those that were throttled
    interval: 1m
    input_series:
      - {series: 'aipi_bridge_refusals_total{reason="invalid_token"}', values: 0x5 12x10}
      - {series: 'aipi_bridge_refusals_total{reason="too_many_failures"}', values: 0x5 12x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="BridgeBadTokens"}', value: 1}]
      - {expr: *firing, eval_time: 15m, exp_samples: []}

  - name: a credential is about to expire
    interval: 1m
    input_series:
      - {series: 'aipi_bridge_credential_expiry_timestamp_seconds{caller="in-six-days"}', values: 518400x2}
      - {series: 'aipi_bridge_credential_expiry_timestamp_seconds{caller="in-eight-days"}', values: 691200x2}
      - {series: 'aipi_bridge_credential_expiry_timestamp_seconds{caller="two-days-ago"}', values: -172800x2}
      - {series: 'aipi_bridge_credential_in_use_expiry_timestamp_seconds{caller="in-six-days"}', values: 518400x2}
      - {series: 'aipi_bridge_credential_expiry_timestamp_seconds{caller="rotated"}', values: 7776000x2}
      - {series: 'aipi_bridge_credential_in_use_expiry_timestamp_seconds{caller="rotated"}', values: 86400x2}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="BridgeCredentialExpiring",caller="in-six-days"}', value: 1}
          - {labels: '{alertname="BridgeCredentialExpiring",caller="rotated"}', value: 1}

  - name: a broken callers file, a broken issuer and a missing permission fire once each
    interval: 1m
    input_series:
      - {series: 'aipi_bridge_last_reload_successful{file="callers"}', values: 1 0x5}
      - {series: 'aipi_bridge_degraded{part="callers"}', values: 0 1x5}
      - {series: 'aipi_bridge_degraded{part="issuer"}', values: 0 1x5}
      - {series: 'aipi_bridge_nats_errors_total{kind="publish_denied"}', values: 0 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="BridgeReloadFailed",file="callers"}', value: 1}
          - {labels: '{alertname="BridgeDegraded",part="issuer"}', value: 1}
          - {labels: '{alertname="BridgeDeniedByNATS",kind="publish_denied"}', value: 1}
