"""Reads what Prometheus would."""

import re
import subprocess

from harness import scaled

SERIES = re.compile(r"(\w+)\{(.*)\} (\S+)")


class Scrape:
    def __init__(self, reply):
        assert reply.status == 200, reply
        assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        self.text = reply.text
        self.families = re.findall(r"^# TYPE (\w+) ", self.text, re.MULTILINE)
        rows = [SERIES.fullmatch(line) for line in self.text.splitlines() if line[0] != "#"]
        assert len({row.group(1, 2) for row in rows}) == len(rows), "a series is there twice"
        self.series = [
            (row[1], dict(re.findall(r'(\w+)="([^"]*)"', row[2])), float(row[3])) for row in rows
        ]

    def by(self, label, name, **wanted):
        """The sums of kaon_NAME's series that have those labels, by the value of another."""
        sums = {}
        for found, labels, value in self.series:
            if found == f"kaon_{name}" and wanted.items() <= labels.items():
                sums[labels.get(label)] = sums.get(labels.get(label), 0) + value
        return sums

    def sum(self, name, **wanted):
        """None if there is no such series."""
        return self.by(None, name, **wanted).get(None)

    def check(self):
        promtool("check", "metrics", stdin=self.text)


def scrape(server):
    return Scrape(server.api("GET", "/metrics"))


def promtool(*args, stdin=""):
    result = subprocess.run(
        ["promtool", *args],
        input=stdin,
        capture_output=True,
        text=True,
        timeout=scaled(60),
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
