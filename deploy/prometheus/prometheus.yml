global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # The alerts and the dashboard look for this job name.
  - job_name: aipi-bridge
    static_configs:
      # The admin listener of each replica; under Compose, bridge:39896.
      - targets: ["127.0.0.1:39896"]
