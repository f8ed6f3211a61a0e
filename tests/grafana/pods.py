"""Scrape jobs whose targets are labelled as the Prometheus Operator labels them."""


def job(name, servers, honor_labels):
    """A pod for each server. One server that is given twice stands for two fronts."""
    shared = {"service": "trustmon", "namespace": "prod", "container": "serve", "endpoint": "http"}
    pods = [
        {
            "targets": [server.address],
            "labels": shared | {"pod": f"trustmon-{number}", "instance": f"10.0.0.{number}:9480"},
        }
        for number, server in enumerate(servers)
    ]
    return {"job_name": name, "honor_labels": honor_labels, "static_configs": pods}
