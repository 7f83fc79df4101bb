package schedule

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/doris-etl/doris-etl/configs"
)

// Status is how a job stands.
type Status struct {
	Name     string `json:"name"`
	Timezone string `json:"timezone"`
	// Schedule is that under which a daemon last ran it.
	Schedule string `json:"schedule,omitempty"`
	// Spans are in order. They hold the periods that were tried, and those that are due.
	Spans []Span `json:"periods"`
}

// Span is one period, or several in a row that stand alike.
type Span struct {
	First string `json:"first,omitempty"`
	Last  string `json:"last,omitempty"`
	Count int    `json:"count"`
	State State  `json:"state"`
	Error string `json:"error,omitempty"`
	// Since is when the last of them was done or, if it is not, first tried.
	Since time.Time `json:"since,omitzero"`
}

// ReadAll returns the status of each job in a state folder. It waits for no lock.
func ReadAll(stateDir string) (all []Status, err error) {
	entries, err := os.ReadDir(filepath.Join(stateDir, jobsFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		status, err := store(filepath.Join(stateDir, jobsFolder, entry.Name())).status()
		if err != nil {
			return nil, err
		}
		if len(status.Spans) > 0 {
			all = append(all, status)
		}
	}
	return all, err
}

func (s store) status() (Status, error) {
	h, err := s.header()
	if err != nil || h.Name == "" {
		return Status{}, err
	}
	status := Status{Name: h.Name, Timezone: h.Timezone, Schedule: h.Schedule}
	zone, err := time.LoadLocation(h.Timezone)
	if err != nil {
		return status, err
	}
	calendar := configs.Calendar{Unit: h.Unit, Zone: zone}
	names, err := s.periods()
	if err != nil {
		return status, err
	}
	names = append(names, h.due(calendar)...)
	slices.Sort(names)
	isLocked, successor := s.isLocked(), ""
	for _, name := range slices.Compact(names) {
		r, err := s.record(name)
		if err != nil {
			return status, err
		}
		if r.State == Running && !isLocked {
			r.State, r.Error = Waiting, "its run was broken off"
		}
		span := Span{name, name, 1, cmp.Or(r.State, Waiting), r.Error, r.Since}
		if last := len(status.Spans) - 1; last >= 0 && name == successor && status.Spans[last].State == span.State && status.Spans[last].Error == span.Error {
			span.First, span.Count = status.Spans[last].First, status.Spans[last].Count+1
			status.Spans = status.Spans[:last]
		}
		status.Spans = append(status.Spans, span)
		if _, period, err := calendar.Parse(name); err == nil {
			successor = period.Add(1).String()
		}
	}
	return status, nil
}

// due returns the periods that a daemon should have run by now, if one has had the job.
func (h header) due(calendar configs.Calendar) (names []string) {
	first, _, noPeriods := calendar.Parse(h.First)
	cron, noSchedule := configs.ParseCron(h.Schedule, calendar.Zone)
	if noPeriods != nil || noSchedule != nil {
		return nil
	}
	for period := range first.Through(calendar.LastWhole(cron.Last(time.Now()))) {
		names = append(names, period.String())
	}
	return names
}
