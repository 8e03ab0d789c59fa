# A whole configuration for a Prometheus on the server's machine. docs/metrics.md explains it.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: kaon
    authorization: {credentials_file: kaon.token}
    static_configs:
      - targets: ["127.0.0.1:8090"]
