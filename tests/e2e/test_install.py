"""`make install` and the Debian packages. `make test-packages` goes on to a fresh clone, a minimal
Debian and systemd, which take too long here."""

import json
import os
import re
import signal
import socket
import subprocess

import pytest

from harness import REPOSITORY, scaled

BUILD = REPOSITORY / "build"
BROKERS = {"amqp", "kafka", "mqtt", "nats", "redis"}

# These install build/ itself, whichever binary the other tests run.
unsanitized = pytest.mark.toolchain
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for a root of its own")

WITHOUT_THE_CHECKOUT = """
    cp tests/packages/journey /tmp/
    checkout=$PWD && cd / && mount -t tmpfs gone "$checkout"
    useradd --create-home kaon-tester
    path=/opt/kaon/bin:/usr/local/bin:/usr/bin:/bin
    as_user() { runuser -u kaon-tester -- env PATH=$path "$@"; }
"""


def run(*command, **options):
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, **options
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


def in_throwaway_root(*scripts):
    """Runs shell commands in the checkout. What they install is gone afterwards."""
    ours = ("KAON_", "XDG_", "MAKE", "SUDO_", "TMPDIR")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    runner = REPOSITORY / "tests/packages/throwaway-root"
    return run(runner, REPOSITORY, "bash", "-exc", "\n".join(scripts), env=env)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@unsanitized
def test_what_is_installed_replaced_and_removed(tmp_path):
    install = [REPOSITORY / "scripts/install", "--prefix", "/opt/my kaon", "--destdir", tmp_path]
    prefix = tmp_path / "opt/my kaon"
    run(*install, umask=0o077)

    files = files_in(prefix)
    assert {path.stat().st_mode & 0o7777 for path in tmp_path.rglob("*")} == {0o644, 0o755}
    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))
    for name in files:
        content = (prefix / name).read_bytes()
        if not content.startswith(b"\x7fELF"):  # whose debugging information names the sources
            assert bytes(BUILD) not in content and bytes(tmp_path) not in content, name
    runtimes = (BUILD / "runtimes/copied").read_text().splitlines()
    assert {f"lib/kaon/runtimes/{name}" for name in runtimes} <= files
    assert {"share/man/man1/kaon.1", "share/bash-completion/completions/kaon"} <= files
    unit = (prefix / "lib/systemd/system/kaon.service").read_text()
    assert 'ExecStart="/opt/my kaon/bin/kaon" serve' in unit
    assert '"/opt/my kaon/{' in (prefix / "lib/kaon/kaon.apparmor").read_text()

    # A file of an earlier release goes, and somebody else's stays.
    (prefix / "lib/kaon/kaon-trigger-former").touch()
    (prefix / "lib/kaon/kaon-trigger-theirs").touch()
    with (prefix / "lib/kaon/installed-files").open("a") as manifest:
        print("lib/kaon/kaon-trigger-former", file=manifest)
    with (prefix / "bin/kaon").open("rb") as running:
        run(*install)
        assert os.fstat(running.fileno()).st_nlink == 0, "it was written over, not replaced"
    assert files_in(prefix) == files | {"lib/kaon/kaon-trigger-theirs"}

    run(*install, "--undo")
    assert files_in(prefix) == {"lib/kaon/kaon-trigger-theirs"}
    assert not (prefix / "lib/kaon/runtimes").exists()


@unsanitized
@needs_root
def test_a_user_deploys_after_make_install():
    in_throwaway_root(
        """
        (umask 077 && make install PREFIX=/opt/elsewhere DESTDIR=/tmp/staged)
        mkdir -p /opt && rm -rf /opt/kaon && mv /tmp/staged/opt/elsewhere /opt/kaon
        """,
        WITHOUT_THE_CHECKOUT,
        "as_user /tmp/journey --serve",
    )


@unsanitized
@needs_root
def test_sudo_make_install_builds_as_the_user_and_installs_as_root():
    # The Makefile and sudo are real. What they run only says who runs it.
    output = in_throwaway_root(
        r"""
        useradd --create-home kaon-tester
        echo 'kaon-tester ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/kaon-tester
        cp Makefile ~kaon-tester && cd ~kaon-tester && mkdir build console scripts
        ln -s /bin/true console/install-libraries
        printf 'rule say\n command = echo built by $$(whoami)\n' >build/build.ninja
        echo 'build programs: say' >>build/build.ninja
        echo 'echo installed by $(whoami)' >scripts/install && chmod +x scripts/install
        chown -R kaon-tester .
        runuser -u kaon-tester -- sudo make install
        """
    )
    assert output.splitlines()[-2:] == ["built by kaon-tester", "installed by root"]


@unsanitized
@needs_root
def test_a_user_deploys_from_the_debian_package():
    output = in_throwaway_root(
        """
        DPKG_DEB_COMPRESSOR_TYPE=none scripts/deb /tmp/deb
        rm -rf /var/lib/man-db/auto-update /usr/local/bin/kaon /opt/kaon /var/lib/kaon
        dpkg --install /tmp/deb/{kaon,kaon-redis}_*.deb
        """,
        WITHOUT_THE_CHECKOUT,
        """
        echo "owner: $(stat -c '%U %a' /var/lib/kaon)"
        echo "needs: $(dpkg-query -Wf '${Depends}' kaon)"
        echo "redis needs: $(dpkg-query -Wf '${Depends}' kaon-redis)"
        as_user /tmp/journey --serve

        # As the service starts it.
        flags=$(sed -n 's/^KAON_FLAGS=//p' /etc/kaon/environment)
        setpriv --reuid kaon --regid kaon --clear-groups kaon serve --data /var/lib/kaon $flags &
        curl -fs --retry 60 --retry-delay 1 --retry-all-errors localhost:8090/readyz
        export KAON_DATA=/var/lib/kaon
        kaon get triggertypes redis
        kaon trigger set orders --type kafka --function f || true
        kill $! && wait $!

        dpkg --purge kaon-redis kaon
        test -s /var/lib/kaon/store.db
        test ! -e /usr/lib/kaon -a ! -e /etc/kaon -a ! -e /etc/apparmor.d/kaon
        """,
    )
    facts = dict(line.split(": ", 1) for line in output.splitlines() if ": " in line)
    assert facts["owner"] == "kaon 700"
    assert "libuv1" in facts["needs"] and "hiredis" not in facts["needs"]
    assert "hiredis" in facts["redis needs"]
    assert "install the package kaon-kafka, or build Kaon with librdkafka" in output


@unsanitized
def test_a_build_without_the_brokers_lacks_only_their_programs(tmp_path):
    def programs(build):
        installed = json.loads((build / "meson-info/intro-installed.json").read_text())
        return {os.path.basename(path) for path in installed.values()}

    run("meson", "setup", tmp_path, REPOSITORY, *(f"-D{name}=disabled" for name in BROKERS))
    theirs = {f"kaon-trigger-{name}{suffix}" for name in BROKERS for suffix in ("", ".yaml")}
    assert programs(tmp_path) == programs(BUILD) - theirs - {"kaon-queue-nats.so"}


def test_nothing_is_shipped_without_the_console():
    """Plain `make` goes on without it, and the target `console` does not."""
    makefile = (REPOSITORY / "Makefile").read_text()
    for target in ("deb", "images"):
        assert re.search(rf"^{target}: console\b", makefile, re.M), target
    assert "RUN make console all " in (REPOSITORY / "deploy/Containerfile").read_text()


def test_systemd_is_told_how_the_server_does(start_server):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")  # to an abstract name of the kernel's choosing
        systemd.settimeout(scaled(60))
        name = systemd.getsockname()[1:].decode()

        def told():
            return dict(line.split("=", 1) for line in systemd.recv(4096).decode().splitlines())

        server = start_server({"drainTimeout": "10m"}, env={"NOTIFY_SOCKET": f"@{name}"})
        assert told()["READY"] == "1"

        server.send(signal.SIGHUP)
        assert told()["STATUS"].startswith("upgrading")
        assert told()["STATUS"].startswith("serving")

        (server.home / "settings.json").write_text('{"maxBodi": 1}')
        server.send(signal.SIGHUP)
        status = told()["STATUS"]
        assert status.startswith("cannot upgrade") and "maxBodi" in status

        server.stop()
        stopping = told()
        assert stopping["STOPPING"] == "1"
        assert int(stopping["EXTEND_TIMEOUT_USEC"]) > 600e6
