# For a monitor on this machine. The addresses are in targets/, which is reread when it changes.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - file_sd_configs:
        - files: [targets/alertmanager.yml]

scrape_configs:
  - job_name: trustmon
    file_sd_configs:
      - files: [targets/trustmon.yml]
