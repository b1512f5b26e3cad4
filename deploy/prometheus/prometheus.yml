# A Prometheus beside a receiver and a worker on their default ports.
# `hookwell up` is both in one process: scrape its admin port only, or everything counts twice.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: hookwell
    static_configs:
      - targets: ["127.0.0.1:8081", "127.0.0.1:8082"]
