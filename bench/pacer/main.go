// Pacer calls a URL at a fixed rate with Vegeta, and prints percentiles of the latency as JSON.
//
// Vegeta's own command counts from when a call was sent, which omits the time for which a busy
// machine kept it from sending. This counts from when the call was due.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"math"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/sys/unix"
)

// The first calls open connections and grow the heap, and are not counted.
const lead = 200 * time.Millisecond

// schedule is a vegeta.Pacer. It waits on a timerfd, since Go's timers are up to 1 ms late.
type schedule struct {
	start    time.Time
	interval time.Duration
	calls    uint64
	timer    *os.File
}

func newSchedule(rate int, duration time.Duration) (*schedule, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK)
	if err != nil {
		return nil, err
	}
	interval := time.Second / time.Duration(rate)
	s := &schedule{
		interval: interval,
		calls:    uint64(duration / interval),
		timer:    os.NewFile(uintptr(fd), "timer"),
	}
	tick := unix.NsecToTimespec(int64(interval))
	s.start = time.Now()
	return s, unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Interval: tick, Value: tick}, nil)
}

func (s *schedule) due(call uint64) time.Time {
	return s.start.Add(time.Duration(call+1) * s.interval)
}

func (s *schedule) Pace(_ time.Duration, sent uint64) (wait time.Duration, stop bool) {
	var ticks [8]byte
	for time.Now().Before(s.due(sent)) {
		if _, err := s.timer.Read(ticks[:]); err != nil {
			log.Fatal(err)
		}
	}
	return 0, sent >= s.calls
}

func (s *schedule) Rate(time.Duration) float64 {
	return 1 / s.interval.Seconds()
}

// percentile is by nearest rank, in microseconds.
func percentile(sorted []time.Duration, share float64) int64 {
	return sorted[int(math.Ceil(float64(len(sorted))*share))-1].Microseconds()
}

func main() {
	rate := flag.Int("rate", 1000, "calls a second")
	duration := flag.Duration("duration", time.Second, "for how long")
	flag.Parse()
	if flag.NArg() != 1 || *rate < 1 || *duration < time.Second {
		log.Fatal("usage: pacer [-rate N] [-duration 1s or more] URL")
	}

	// It leaves the other cores to the server, and adds no pauses of its own.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(1 << 30)

	attacker := vegeta.NewAttacker(vegeta.Timeout(10*time.Second), vegeta.MaxWorkers(1000))
	target := vegeta.NewStaticTargeter(vegeta.Target{Method: http.MethodGet, URL: flag.Arg(0)})
	plan, err := newSchedule(*rate, lead+*duration)
	if err != nil {
		log.Fatal(err)
	}

	var latencies []time.Duration
	var errors int64
	for result := range attacker.Attack(target, plan, 0, "") {
		if result.Code != http.StatusOK || result.Error != "" {
			errors++
		}
		if due := plan.due(result.Seq); due.Sub(plan.start) > lead {
			latencies = append(latencies, result.End().Sub(due))
		}
	}

	slices.Sort(latencies)
	report := map[string]int64{
		"p50":    percentile(latencies, 0.5),
		"p99":    percentile(latencies, 0.99),
		"p999":   percentile(latencies, 0.999),
		"errors": errors,
	}
	if err := json.NewEncoder(os.Stdout).Encode(report); err != nil {
		log.Fatal(err)
	}
}
