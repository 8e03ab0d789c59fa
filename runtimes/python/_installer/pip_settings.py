"""Says to uv what the machine has said to pip, since uv reads none of pip's settings."""

from __future__ import annotations

import configparser
import os
import ssl
from pathlib import Path

from _installer.needs import BuildError

SYSTEM_FILES = ["/etc/xdg/pip/pip.conf", "/etc/pip.conf"]
USER_FILES = ["~/.pip/pip.conf", "~/.config/pip/pip.conf"]
SYNONYMS = {"default-timeout": "timeout", "pypi-url": "index-url"}

# uv's own variable wins over these.
UV_VARIABLES = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "trusted-host": "UV_INSECURE_HOST",
    "constraint": "UV_CONSTRAINT",
    "retries": "UV_HTTP_RETRIES",
}
# These are for every program, so what was meant for packages wins.
GENERAL_VARIABLES = {
    "cert": ["SSL_CERT_FILE"],
    "client-cert": ["SSL_CLIENT_CERT"],
    "proxy": ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"],
}
SWITCHES = ["no-index", "pre", "require-hashes"]
LISTS = ["no-binary", "only-binary"]


def read() -> dict[str, str]:
    """As `pip install` would see them: later files win, and variables over files."""
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    files = SYSTEM_FILES + ([chosen] if os.path.exists(chosen) else USER_FILES)
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read(map(os.path.expanduser, [] if chosen == os.devnull else files), "utf-8-sig")
    except (configparser.Error, UnicodeError) as error:
        raise BuildError(f"pip's settings cannot be read: {error}") from None
    sections = [name for name in ("global", "install") if parser.has_section(name)]
    pairs = [pair for name in sections for pair in parser.items(name)]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]

    settings = {}
    for name, value in pairs:
        key = name.lower().replace("_", "-").removeprefix("--")
        if value:
            settings[SYNONYMS.get(key, key)] = " ".join(value.split())
    return settings


def uv_variables(settings: dict[str, str]) -> dict[str, str]:
    """The whole environment for uv. Arguments would show an index's password to `ps`."""
    ours = {name: settings[key] for key, name in UV_VARIABLES.items() if key in settings}
    if "timeout" in settings:
        ours["UV_HTTP_TIMEOUT"] = settings["timeout"].partition(".")[0]
    # pip passes over a folder that is missing, and uv would stop.
    links = [x for x in settings.get("find-links", "").split() if "://" in x or Path(x).exists()]
    if links:
        ours["UV_FIND_LINKS"] = ",".join(links)
    # Like pip, look in every index; unlike it, take the first that has a version that fits.
    ours["UV_INDEX_STRATEGY"] = "unsafe-first-match"
    if trusted := os.environ.get("REQUESTS_CA_BUNDLE") or ssl.get_default_verify_paths().cafile:
        ours["SSL_CERT_FILE"] = trusted

    env = {**ours, **os.environ}
    for key, names in GENERAL_VARIABLES.items():
        if key in settings:
            env.update(dict.fromkeys(names, settings[key]))
    return env


def uv_arguments(settings: dict[str, str]) -> list[str]:
    """For the settings that uv has no variable for."""
    on = [key for key in SWITCHES if settings.get(key, "").lower() in ("1", "true", "yes", "on")]
    lists = [f"{key}={item}" for key in LISTS for item in settings.get(key, "").split()]
    return [f"--{word}" for word in on + lists]
