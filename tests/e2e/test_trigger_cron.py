"""The cron trigger on a real server. Unit tests have the calendar and the policies' bounds."""

import json
import os
import subprocess
import threading
import time
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from harness import BINARY, unique, wait_until
from trigger_support import Workbench, frozen

EVERY_SECOND = "schedule=* * * * * *"
BERLIN = ZoneInfo("Europe/Berlin")


def moment(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def ticks_of(function):
    return [moment(call.headers["ce-time"]).timestamp() for call in function.calls]


def records(trigger, outcome):
    return [record for record in trigger.history() if record["outcome"] == outcome]


def missed_ticks(trigger):
    """Of a schedule that ticks each second."""
    spans = [(moment(r["time"]).timestamp(), r["count"]) for r in records(trigger, "missed")]
    return [first + n for first, count in spans for n in range(count)]


def wait_for_tick(function, after):
    wait_until(lambda: max(ticks_of(function), default=0) > after, 20, "a later tick")


def assert_accounted_for(trigger, function, until):
    """Each second up to until has run, or else is on record as missed."""
    first = int(moment(trigger.status()["since"]).timestamp()) + 1
    wanted = set(range(first, int(until) + 1))
    wait_until(lambda: wanted <= {*ticks_of(function), *missed_ticks(trigger)}, 20, "every tick")
    ticks = [*set(ticks_of(function)), *missed_ticks(trigger)]
    assert len(ticks) == len(set(ticks))


@contextmanager
def second_scheduler(server):
    env = {**os.environ, "KAON_URL": server.api_address, "KAON_TOKEN": server.token}
    with subprocess.Popen([BINARY.with_name("kaon-trigger-cron")], env=env) as scheduler:
        try:
            yield scheduler
        finally:
            scheduler.kill()


def test_a_tick_is_an_event_with_the_payload(workbench):
    payloads = {'{"n": 1}': "application/json", "tick": "text/plain"}
    functions = {payload: workbench.function() for payload in [*payloads, ""]}
    for payload, function in functions.items():
        workbench.trigger("cron", [EVERY_SECOND, f"payload={payload}"], function)

    for payload, function in functions.items():
        first, second = function.wait_for(2)[:2]
        assert (first.body.decode(), first.type) == (payload, "kaon.cron")
        assert first.headers.get("content-type", "").startswith(payloads.get(payload, ""))
        assert first.id != second.id
        assert all(tick == int(tick) and tick <= time.time() for tick in ticks_of(function))


def test_f21_the_next_runs_are_shown_in_local_time(workbench):
    server, name = workbench.server, unique("nightly")
    config = ["schedule=30 2 * * *", "timezone=Europe/Berlin"]
    function = workbench.function().name
    result = server.cli("trigger", "set", name, "--type", "cron", "--function", function, *config)
    workbench.callback(server.api, "DELETE", f"triggers/{name}")

    runs = wait_until(lambda: server.read(f"triggers/{name}")["status"].get("nextRuns"))
    assert f"{runs[0][:10]} {runs[0][11:16]}" in result.stdout.replace("T", " ")
    runs = [moment(run) for run in runs]
    assert all(run.utcoffset() == run.astimezone(BERLIN).utcoffset() for run in runs)
    assert [(b.date() - a.date()).days for a, b in pairwise(runs)] == [1] * 4
    assert [f"{run:%H:%M}" for run in runs].count("02:30") >= 4  # One day a year has no 02:30.


@pytest.mark.parametrize(("month", "expected"), [(3, "03:00+0200"), (10, "02:30+0200")])
def test_f21_a_day_on_which_the_clocks_change_has_one_run(workbench, month, expected):
    """That is the month's last Sunday. Five runs on two days a year are sure to reach the next."""
    function, runs = workbench.function(), set()
    for days in "25-26", "27-28", "29-30", "31":
        config = [f"schedule=CRON_TZ=Europe/Berlin 30 2 {days} {month} *"]
        runs |= set(map(moment, workbench.trigger("cron", config, function).status()["nextRuns"]))

    sundays = [run for run in runs if run.isoweekday() == 7]
    assert {f"{run:%H:%M%z}" for run in sundays} == {expected}
    assert len({run.date() for run in runs}) == len(runs)


def test_f22_overlap(workbench):
    """Each function's first run lasts until three more ticks have passed."""
    go_on = threading.Event()
    workbench.callback(go_on.set)

    def hold(_):
        go_on.wait(60)

    functions = {overlap: workbench.function(hold) for overlap in ("allow", "forbid", "wait")}
    triggers = {
        overlap: workbench.trigger("cron", [EVERY_SECOND, f"overlap={overlap}"], function)
        for overlap, function in functions.items()
    }
    functions["allow"].wait_for(4)
    wait_until(lambda: len(records(triggers["forbid"], "skipped")) >= 3)
    assert [len(functions[overlap].calls) for overlap in ("forbid", "wait")] == [1, 1]
    assert "skipped" in workbench.server.cli("trigger", "history", triggers["forbid"].name).stdout

    go_on.set()
    functions["forbid"].wait_for(2)
    assert ticks_of(functions["forbid"])[1] - ticks_of(functions["forbid"])[0] >= 4
    in_turn = functions["wait"].wait_for(4)
    assert all(earlier.ended <= later.began for earlier, later in pairwise(in_turn))
    assert ticks_of(functions["wait"]) == sorted(ticks_of(functions["wait"]))
    assert_accounted_for(triggers["wait"], functions["wait"], time.time())


def test_f23_two_schedulers_fire_each_tick_once_though_one_dies(workbench):
    server, function, periodic = workbench.server, workbench.function(), workbench.function()
    trigger = workbench.trigger("cron", [EVERY_SECOND], function)
    workbench.trigger("cron", ["schedule=@every 1s"], periodic)

    with second_scheduler(server) as second:
        wait_for_tick(function, time.time() + 1)
        with frozen(server.role_pid("trigger-cron")):
            wait_for_tick(function, time.time())
            time.sleep((0.98 - time.time()) % 1)
            second.kill()
            time.sleep(0.1)
    wait_for_tick(function, time.time())

    assert_accounted_for(trigger, function, time.time())
    for ticks in ticks_of(function), ticks_of(periodic):
        assert all(round(later - earlier, 3) >= 1 for earlier, later in pairwise(sorted(ticks)))


def test_ticks_of_an_outage_run_or_are_recorded(workbench):
    server = workbench.server
    functions = {missed: workbench.function() for missed in ("once", "all", "skip")}
    triggers = {
        missed: workbench.trigger("cron", [EVERY_SECOND, f"missed={missed}"], function)
        for missed, function in functions.items()
    }
    functions["skip"].wait_for(1)
    server.stop()
    time.sleep(3)
    server.start()

    back = time.time()
    for missed, function in functions.items():
        assert_accounted_for(triggers[missed], function, back)
    assert not missed_ticks(triggers["all"])
    assert len(missed_ticks(triggers["once"])) >= 2
    assert len(missed_ticks(triggers["skip"])) >= 2


def test_it_outlives_the_api_server(workbench):
    function = workbench.function()
    trigger = workbench.trigger("cron", [EVERY_SECOND], function)
    scheduler = workbench.server.role_pid("trigger-cron")
    workbench.server.kill_role("controller")
    wait_for_tick(function, time.time())

    assert_accounted_for(trigger, function, time.time())
    assert workbench.server.role_pid("trigger-cron") == scheduler


def test_a_pause_is_no_outage(workbench):
    function = workbench.function()
    trigger = workbench.trigger("cron", [EVERY_SECOND, "missed=all"], function)
    trigger.patch(paused=True)
    trigger.wait_for_state("paused")
    assert "nextRuns" not in trigger.status()
    paused = time.time()
    time.sleep(1.1)
    resumed = time.time()
    trigger.patch(paused=False)

    wait_for_tick(function, resumed)
    assert not [tick for tick in ticks_of(function) if paused < tick < resumed]
    assert not missed_ticks(trigger)


def test_a_clock_that_was_a_year_ahead_does_not_silence_it(workbench):
    function = workbench.function()
    trigger = workbench.trigger("cron", ["schedule=@yearly"], function)
    ahead = datetime.now(timezone.utc) + timedelta(days=365)
    left_behind = {"items": [], "position": int(ahead.timestamp() * 1000)}
    assert workbench.server.api("POST", f"{trigger.path}/history", left_behind).status == 202

    trigger.patch(config={"schedule": "@every 1s"})
    function.wait_for(2)
    workbench.server.kill_role("trigger-cron")
    wait_for_tick(function, time.time())
    assert not set(missed_ticks(trigger)) & set(ticks_of(function))


def test_a_full_queue_shows_in_status_and_hides_no_tick(start_server):
    go_on = threading.Event()
    with Workbench(start_server({"maxQueue": "4Ki"})) as workbench:
        workbench.callback(go_on.set)
        function = workbench.function(lambda _: go_on.wait(60) and None)
        trigger = workbench.trigger("cron", [EVERY_SECOND, "payload=" + "x" * 2500], function)
        trigger.wait_for_state("disconnected", saying="full")
        wait_until(lambda: missed_ticks(trigger))

        go_on.set()
        trigger.wait_for_state("connected")
        assert_accounted_for(trigger, function, time.time())


def test_a_fast_schedule_does_not_write_its_status_for_each_tick(workbench):
    function = workbench.function()
    trigger = workbench.trigger("cron", [EVERY_SECOND], function)
    previews = set()
    for calls in 2, 3, 4:
        wait_until(lambda calls=calls: len(function.calls) >= calls)
        previews.add(json.dumps(trigger.status()["nextRuns"]))
    assert len(previews) <= 2


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        (["schedule=0 25 * * *"], 'hour: "25" is not a number from 0 to 23'),
        (["schedule=0 0 30 2 *"], "would never run"),
        (["schedule=@daily", "timezone=Berlin"], '"Berlin" is not a time zone'),
        (["schedule=@daily", "overlap=no"], "forbid"),
    ],
)
def test_a_bad_config_is_refused_with_the_reason(module_server, config, reason):
    command = ["trigger", "set", unique(), "--type", "cron", "--function", "any", *config]
    result = module_server.cli(*command, check=False)
    assert result.returncode != 0
    assert reason in result.stderr
