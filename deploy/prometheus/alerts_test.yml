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
      - {series: 'aipi_bridge_tool_calls_total{tool="gtd_task_list",outcome="ok"}', values: 0+5x15}
      - {series: 'aipi_bridge_tool_calls_total{tool="gtd_task_list",outcome="timeout"}', values: 0+1x15}
      - {series: 'aipi_bridge_tool_calls_total{tool="bridge_chat",outcome="ok"}', values: 0x15}
      - {series: 'aipi_bridge_tool_calls_total{tool="bridge_chat",outcome="timeout"}', values: 0x7 1 2x6}
      - {series: 'aipi_bridge_refusals_total{reason="invalid_token"}', values: 0+2x15}
      - {series: 'aipi_bridge_refusals_total{reason="missing_token"}', values: 0+100x15}
      - {series: 'aipi_bridge_nats_errors_total{kind="slow_consumer"}', values: 0+1x15}
      - {series: 'aipi_bridge_last_reload_successful{file="callers"}', values: 1x4 0 1x10}
    promql_expr_test:
      - expr: max_over_time(ALERTS{alertstate="firing"}[15m])
        eval_time: 15m
        exp_samples: []

  - name: the bridge is down
    interval: 1m
    input_series:
      - {series: 'up{job="aipi-bridge",instance="a"}', values: 1 0x5}
    promql_expr_test:
      - expr: &firing count by (alertname, tool, caller, file, kind) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{alertname="BridgeDown"}', value: 1}]

  - name: a lost broker is not blamed on Bot Army
    interval: 1m
    input_series:
      - {series: aipi_bridge_nats_connected, values: 1 0x10}
      - {series: 'aipi_bridge_tool_calls_total{tool="random_roll",outcome="ok"}', values: 0x11}
      - {series: 'aipi_bridge_tool_calls_total{tool="random_roll",outcome="unavailable"}', values: 0+5x11}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="BridgeLostNATS"}', value: 1}]

  - name: one bot stops answering while another is busy
    interval: 1m
    input_series:
      - {series: aipi_bridge_nats_connected, values: 1x30}
      - {series: 'aipi_bridge_tool_calls_total{tool="random_roll",outcome="ok"}', values: 0+100x30}
      - {series: 'aipi_bridge_tool_calls_total{tool="random_roll",outcome="timeout"}', values: 0x30}
      - {series: 'aipi_bridge_tool_calls_total{tool="gtd_task_list",outcome="ok"}', values: 7x30}
      - {series: 'aipi_bridge_tool_calls_total{tool="gtd_task_list",outcome="timeout"}', values: 0x9 1 2 3x18}
    alert_rule_test:
      - alertname: BotArmyNotAnswering
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, tool: gtd_task_list}
            exp_annotations:
              summary: Most calls of gtd_task_list get no usable answer, although NATS is up. Check the bot behind it.
    promql_expr_test:
      - expr: *firing
        eval_time: 13m
        exp_samples: [{labels: '{alertname="BotArmyNotAnswering",tool="gtd_task_list"}', value: 1}]
      - {expr: *firing, eval_time: 30m, exp_samples: []}

  - name: the very first unknown outcome is enough
    interval: 1m
    input_series:
      - {series: 'aipi_bridge_tool_calls_total{tool="gtd_task_create",outcome="outcome_unknown"}', values: 0x4 1x25}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="BridgeWriteOutcomeUnknown",tool="gtd_task_create"}', value: 1}]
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
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: [{labels: '{alertname="BridgeCredentialExpiring",caller="in-six-days"}', value: 1}]

  - name: a broken callers file and a missing permission
    interval: 1m
    input_series:
      - {series: 'aipi_bridge_last_reload_successful{file="callers"}', values: 1 0x5}
      - {series: 'aipi_bridge_nats_errors_total{kind="publish_denied"}', values: 0 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="BridgeReloadFailed",file="callers"}', value: 1}
          - {labels: '{alertname="BridgeDeniedByNATS",kind="publish_denied"}', value: 1}
