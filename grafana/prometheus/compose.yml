# For docker-compose.yml, where the monitor needs a token and everything has a host name.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [rules.yml]

scrape_configs:
  - job_name: trustmon
    authorization:
      credentials_file: /tokens/read
    static_configs:
      - targets: ["serve:9480"]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]
