"""Get the missing programs, into a cache of the user's where that is possible."""

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

from tests.servers.programs import CACHE, LAUNCHERS, advice, find

# A package index of our own needs no root.
APT = ["apt-get", "-qq", "-o", f"Dir::State::Lists={CACHE}/apt", "-o", f"Dir::Cache={CACHE}/apt"]
OWN_PAGES = f"--web.local-assets={CACHE}/debian/usr/share/prometheus/web/"


def run(*command, **options):
    command = list(map(str, command))
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def write_launcher(program, *command):
    LAUNCHERS.mkdir(exist_ok=True)
    launcher = LAUNCHERS / program
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    launcher.chmod(0o755)


def fetch_jars(program, jars):
    pom = Path(__file__).with_name(f"{program}.pom.xml")
    run("mvn", "-B", "-q", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={jars}")


def from_maven(program):
    """Kafka's launcher is `java` with the broker on its class path."""
    fetch_jars(program, jars := CACHE / program)
    write_launcher(program, "java", "-cp", jars / "*")


def assemble_jmeter(program):
    """JMeter finds its settings and its parts around its own jar."""
    home = CACHE / program
    fetch_jars(program, home / "lib")
    shutil.unpack_archive(next(home.glob("lib/ApacheJMeter_config-*")), home, "zip")
    for folder, jars in {"bin": "ApacheJMeter-*", "lib/ext": "ApacheJMeter_*"}.items():
        (home / folder).mkdir(exist_ok=True)
        for jar in list(home.glob(f"lib/{jars}")):
            jar.rename(home / folder / jar.name)
    write_launcher(program, "java", "-jar", next(home.glob("bin/ApacheJMeter-*")))


def from_conda(program, package=None):
    prefix = CACHE / "conda" / (package or program)
    channel = ["--override-channels", "-c", "conda-forge"]
    if not prefix.exists():
        run("micromamba", "create", "-y", "-q", "-p", prefix, *channel, prefix.name)
    write_launcher(program, prefix / "bin" / program)


@cache
def update_apt():
    for folder in ("partial", "archives/partial"):
        (CACHE / "apt" / folder).mkdir(parents=True, exist_ok=True)
    run(*APT, "update")


def unpack_debian(program, package, path, options=()):
    """Unpack a daemon and its missing libraries. Not being installed, it becomes no service."""
    update_apt()
    root = CACHE / "debian"
    if not (root / path).exists():
        plan = run(*APT, "--simulate", "--no-install-recommends", "install", package)
        needed = {line.split()[1] for line in plan.splitlines() if line.startswith("Inst ")}
        with tempfile.TemporaryDirectory() as downloads:
            run(*APT, "download", package, *needed, cwd=downloads)
            for archive in Path(downloads).glob("*.deb"):
                run("dpkg-deb", "--extract", archive, root)
    for link in root.glob("usr/share/*/web/static/*"):
        if (
            not link.exists() and not link.readlink().is_absolute()
        ):  # it leads to a package that the system already has
            target = Path("/", link.resolve().relative_to(root.resolve()))
            link.unlink()
            link.symlink_to(target)
    libraries = os.pathsep.join(map(str, root.glob("usr/lib/*-linux-*")))
    write_launcher(program, "env", f"LD_LIBRARY_PATH={libraries}", root / path, *options)


def unpack_alertmanager(program):
    """Debian's build reads its templates from one fixed folder, which only root can write."""
    templates = "usr/share/prometheus/alertmanager"
    Path("/", templates).mkdir(parents=True, exist_ok=True)
    unpack_debian(program, "prometheus-alertmanager", "usr/bin/prometheus-alertmanager")
    shutil.copytree(CACHE / "debian" / templates, Path("/", templates), dirs_exist_ok=True)


def install_debian(program):
    """Install a program that only works from its usual place. This needs root."""
    if os.geteuid() != 0:
        raise PermissionError(f"only root can run `apt-get install {program}`")
    update_apt()
    with ExitStack() as cleanup:
        policy = Path("/usr/sbin/policy-rc.d")  # exit code 101: packages may start no service
        if not policy.exists():
            policy.write_text("#!/bin/sh\nexit 101\n")
            cleanup.callback(policy.unlink)
            policy.chmod(0o755)
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        run(*APT, "-y", "--no-install-recommends", "install", program, env=quiet)


def debian_daemon(package, path, *options):
    return partial(unpack_debian, package=package, path=path, options=options)


WAYS = {
    "kafka": [from_maven],
    "redis-server": [debian_daemon("redis-server", "usr/bin/redis-server"), from_conda],
    "redis-cli": [
        debian_daemon("redis-tools", "usr/bin/redis-cli"),
        partial(from_conda, package="redis-server"),
    ],
    "prometheus": [debian_daemon("prometheus", "usr/bin/prometheus", OWN_PAGES), from_conda],
    "promtool": [
        debian_daemon("prometheus", "usr/bin/promtool"),
        partial(from_conda, package="prometheus"),
    ],
    "alertmanager": [unpack_alertmanager],
    "nginx": [debian_daemon("nginx", "usr/sbin/nginx"), from_conda],
    "haproxy": [debian_daemon("haproxy", "usr/sbin/haproxy")],
    "chromium": [install_debian],
    "weka": [install_debian],
    "docker-compose": [from_conda, install_debian],
    "openssl": [install_debian],
    "curl": [install_debian],
    "wget": [install_debian],
}

LARGE = {"traefik": [from_conda], "k6": [from_conda], "jmeter": [assemble_jmeter]}
"""Only slow tests need these, and get them themselves."""


def install(programs=WAYS):
    """Get each program that is missing, and say which ones could not be had."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for program in programs:
            if not find(program):
                print(f"getting {program}", flush=True)
                get(program)


def get(program):
    failures = []
    for way in (WAYS | LARGE)[program]:
        try:
            way(program)
        except subprocess.CalledProcessError as error:
            failures.append((error.stderr or error.stdout).strip()[-500:])
        except OSError as error:
            failures.append(str(error))
        else:
            return
    print(advice(program), *failures, sep="\n  ", file=sys.stderr)
