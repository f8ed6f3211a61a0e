"""Real proxies, each with the pools `app` (the stand-in), `dead` (a closed port) and `none`."""

import json

from tests.inputs.recipes import recipe
from tests.servers import Server, free_port, require
from tests.servers.process import HOST


class Proxy(Server):
    def __init__(self, directory, upstream):
        super().__init__(directory)
        self.upstream, self.dead = upstream, f"{HOST}:{free_port()}"
        self.access_log = self.directory / "trustmon.log"

    def write(self, name, text):
        (self.directory / name).write_text(text)
        return self.directory / name


class Nginx(Proxy):
    def logging(self):
        return recipe("nginx", "nginx", "logs").replace("/var/log/nginx", str(self.directory))

    def command(self):
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        locations = "".join(
            f'location /{pool} {{ set $pool "{pool}"; proxy_pass http://{pool}; }}'
            for pool in ("app", "dead", "none")
        )
        text = f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                {self.logging()}
                {"".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                upstream app {{ server {self.upstream} max_fails=0; }}
                upstream dead {{ server {self.dead}; }}
                upstream none {{ server {self.dead} down; server {self.upstream} down; }}
                server {{
                    listen {self.address};
                    proxy_http_version 1.1;
                    proxy_set_header Upgrade $http_upgrade;
                    proxy_set_header Connection $http_connection;
                    {locations}
                    location / {{ return 404; }}
                }}
            }}"""
        file = self.write("nginx.conf", text)
        return [require("nginx"), "-p", self.directory, "-c", file, "-e", "stderr"]


class IngressNginx(Nginx):
    """nginx with the `log_format` that the controller gives it."""

    def logging(self):
        return f"""
            map $host $alternative {{ default ""; }}
            log_format upstreaminfo '$remote_addr - $remote_user [$time_local] "$request" '
                '$status $body_bytes_sent "$http_referer" "$http_user_agent" $request_length '
                '$request_time [$pool] [$alternative] $upstream_addr $upstream_response_length '
                '$upstream_response_time $upstream_status $request_id';
            access_log {self.access_log} upstreaminfo;"""


class HAProxy(Proxy):
    def command(self):
        self.access_log = self.log
        text = f"""
            defaults
                mode http
                option httplog
                option abortonclose
                log stdout format rfc3164 local0
                retries 0
                timeout client 60s
                timeout server 60s
                timeout connect 60s
            frontend edge
                bind {self.address}
                option dontlognull
                capture request header Host len 20
                use_backend app if {{ path_beg /app }}
                use_backend dead if {{ path_beg /dead }}
                use_backend none if {{ path_beg /none }}
            backend app
                server one {self.upstream}
            backend dead
                server one {self.dead}
            backend none
                server one {self.dead} disabled\n"""
        return [require("haproxy"), "-db", "-f", self.write("haproxy.cfg", text)]


class Traefik(Proxy):
    def command(self):
        pools = {"app": [self.upstream], "dead": [self.dead], "none": []}
        routers = {pool: {"rule": f"PathPrefix(`/{pool}`)", "service": pool} for pool in pools}
        services = {
            pool: {"loadBalancer": {"servers": [{"url": f"http://{a}"} for a in addresses]}}
            for pool, addresses in pools.items()
        }
        file = self.write(
            "pools.yml", json.dumps({"http": {"routers": routers, "services": services}})
        )
        return [
            require("traefik"),
            "--global.checknewversion=false",
            "--global.sendanonymoususage=false",
            f"--entrypoints.web.address={self.address}",
            f"--providers.file.filename={file}",
            "--accesslog.format=json",
            f"--accesslog.filepath={self.access_log}",
        ]
