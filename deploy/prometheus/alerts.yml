groups:
  - name: aipi-bridge
    rules:
      - alert: BridgeDown
        expr: up{job="aipi-bridge"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot reach the bridge at {{ $labels.instance }}. Read its log.

      - alert: BridgeLostNATS
        expr: aipi_bridge_nats_connected == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The bridge is not connected to NATS, so every call fails. The status page gives the cause.

      # By tool, since one bot can be down while the others answer. A voice
      # assistant makes few calls, so a share alone would fire on a single one.
      - alert: BotArmyNotAnswering
        expr: |
          sum without (outcome) (increase(aipi_bridge_tool_calls_total{outcome=~"unavailable|timeout|bad_reply|outcome_unknown"}[10m])) > 2.5
          and
          sum without (outcome) (increase(aipi_bridge_tool_calls_total{outcome=~"unavailable|timeout|bad_reply|outcome_unknown"}[10m]))
            > sum without (outcome) (increase(aipi_bridge_tool_calls_total{outcome=~"ok|not_found|rejected"}[10m]))
          and ignoring (tool) aipi_bridge_nats_connected == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Most calls of {{ $labels.tool }} get no usable answer, although NATS is up. Check the bot behind it.

      - alert: BridgeWriteOutcomeUnknown
        expr: increase(aipi_bridge_tool_calls_total{outcome="outcome_unknown"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.tool }} was sent and not confirmed in time. Find its correlation id in the log.

      - alert: BridgeBadTokens
        expr: sum without (reason) (increase(aipi_bridge_refusals_total{reason=~"invalid_token|expired_token|too_many_failures"}[5m])) > 20
        labels: {severity: warning}
        annotations:
          summary: Over 20 bad tokens in five minutes. A vendor holds an old one, or someone is guessing.

      # It ends a day after the expiry, so that a caller that was meant to lapse goes quiet.
      - alert: BridgeCredentialExpiring
        expr: aipi_bridge_credential_expiry_timestamp_seconds - time() < 7 * 86400 > -86400
        labels: {severity: warning}
        annotations:
          summary: The token of {{ $labels.caller }} expires within a week, or just has. Run `bridge token rotate`.

      - alert: BridgeReloadFailed
        expr: aipi_bridge_last_reload_successful == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The changed {{ $labels.file }} file was refused, and the old one stays in force.

      - alert: BridgeDeniedByNATS
        expr: increase(aipi_bridge_nats_errors_total{kind=~"publish_denied|subscribe_denied|authorization"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The broker refuses the bridge ({{ $labels.kind }}). Compare its user with deploy/nats.
