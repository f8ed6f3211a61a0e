apiVersion: 1
providers:
  - name: trustmon
    folder: trustmon
    type: file
    options:
      path: /etc/grafana/dashboards
