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

      # By subject, since one bot can be down while the others answer. A voice
      # assistant makes few calls, so a share alone would fire on a single one.
      - alert: BotArmyNotAnswering
        expr: |
          sum without (result) (increase(aipi_bridge_bot_army_requests_total{result="failed"}[10m])) > 2.5
            > sum without (result) (increase(aipi_bridge_bot_army_requests_total{result="answered"}[10m]))
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Most requests on {{ $labels.subject }} get no usable answer, although NATS is up. Check the bot behind it.

      # A refused reload has its own, milder alert.
      - alert: BridgeDegraded
        expr: |
          aipi_bridge_degraded == 1
            unless ignoring (file) label_replace(aipi_bridge_last_reload_successful == 0, "part", "$1", "file", "(.*)")
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The bridge cannot mend its {{ $labels.part }}. The status page gives the cause and the remedy.

      # Most unknown writes are settled within seconds, and need nobody.
      - alert: BridgeWriteOutcomeUnknown
        expr: |
          aipi_bridge_oldest_unknown_write_age_seconds > 300
            or increase(aipi_bridge_writes_abandoned_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.tool }} may or may not have happened. Run `aipi-bridge receipts list --unknown`.

      - alert: BridgeBadTokens
        expr: sum without (reason) (increase(aipi_bridge_refusals_total{reason=~"invalid_token|expired_token|too_many_failures"}[5m])) > 20
        labels: {severity: warning}
        annotations:
          summary: Over 20 bad tokens in five minutes. A vendor holds an old one, or someone is guessing.

      # It ends a day after the expiry, so that a caller that was meant to lapse goes quiet.
      # A rotation ends it only once the vendor uses the new credential.
      - alert: BridgeCredentialExpiring
        expr: |
          aipi_bridge_credential_expiry_timestamp_seconds - time() < 7 * 86400 > -86400
            or aipi_bridge_credential_in_use_expiry_timestamp_seconds - time() < 7 * 86400 > -86400
        labels: {severity: warning}
        annotations:
          summary: The credential of {{ $labels.caller }} expires within a week, or just has. Run `aipi-bridge token rotate {{ $labels.caller }} --expires 90d`, and give the vendor the new one.

      - alert: BridgeReloadFailed
        expr: aipi_bridge_last_reload_successful == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The changed {{ $labels.file }} file has a mistake. The status page gives the cause.

      - alert: BridgeDeniedByNATS
        expr: increase(aipi_bridge_nats_errors_total{kind=~"publish_denied|subscribe_denied|authorization"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The broker refuses the bridge ({{ $labels.kind }}). Compare its user with deploy/nats.

      - alert: BridgeDropsLogLines
        expr: increase(aipi_bridge_log_lines_dropped_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Log lines were lost. Check whatever reads the bridge's standard error.

      - alert: BridgePanicked
        expr: increase(aipi_bridge_panics_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The bridge recovered from a panic. Report the log line with its stack.
