"""Go through Kaon, beside the same hello with no platform."""

import subprocess
from collections.abc import Iterator
from statistics import median

from bench.clients import compare_load
from bench.peers import Peers, worker_counts
from bench.plan import Plan
from bench.report import Row, median_ratio
from bench.subject import kaon
from harness import REPOSITORY

STARTER = REPOSITORY / "runtimes/go/starter"
BUILD_SECONDS = 600

# Kaon leaves main out, so this is the peer and the function of the http style.
BARE = """package main

import (
	"encoding/json"
	"log"
	"net"
	"net/http"
	"os"
)

func Handler(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Query().Get("name")
	if name == "" {
		name = "world"
	}
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(map[string]string{"hello": name})
}

func main() {
	listener, err := net.Listen("unix", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.Serve(listener, http.HandlerFunc(Handler)))
}
"""


class GoPeers(Peers):
    def net_http(self, cpus: int, nginx_workers: int) -> str:
        folder = self.new_folder()
        (folder / "bare.go").write_text(BARE)
        subprocess.run(["go", "build", "bare.go"], cwd=folder, check=True, timeout=BUILD_SECONDS)
        path = folder / "origin.sock"
        pid = self.start([str(folder / "bare"), str(path)], str(path), {"GOMAXPROCS": str(cpus)})
        return self.behind_nginx("net/http", "", {path: pid}, nginx_workers).url


def measure(plan: Plan) -> Iterator[Row]:
    """Go's hello through the router, beside net/http behind nginx."""
    counts = worker_counts()
    with kaon() as server, GoPeers() as peers:
        styles = {"event": STARTER, "http": server.write({"bare.go": BARE})}
        for style, source in styles.items():
            flags = ["--style", style, "--route", f"/{style}", "--cpu", 1, "--max", 1]
            server.cli("deploy", source, "--name", style, *flags, timeout=BUILD_SECONDS)
        ours = {style: f"http://{server.listen}/{style}" for style in styles}
        bare = {
            f"{cpus} CPUs, {workers} nginx workers": peers.net_http(cpus, workers)
            for cpus in counts
            for workers in counts
        }
        rates = compare_load(ours | bare, plan.rounds, plan.load_seconds)

    # Kaon's one instance has one CPU. The peer counts at its best, which may be with more.
    peer = max(bare, key=lambda name: median(rates[name]))
    for style, target in ("event", 0.9), ("http", None):
        ratio = median_ratio(rates[style], rates[peer])
        detail = f"{median(rates[style]):,.0f} req/s; {peer}: {median(rates[peer]):,.0f}"
        yield Row(f"warm go hello, {style}", ratio, "x nginx + net/http", detail, at_least=target)
