package doris_test

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/loaders"
)

// longestDelay is how long a request can be under way after its client has given up.
const longestDelay = 3 * time.Minute

// process is one run of the loader in a history. To kill it is to cut its connections,
// and to put its state folder back afterwards as it was at that moment.
type process struct {
	job      *configs.Job
	ctx      context.Context
	cancel   context.CancelFunc
	troubled bool
	journals map[string][]byte // at its last request
	takeover chan struct{}     // closed when another machine's run, begun during this one, has ended

	mu          sync.Mutex
	killed      bool
	connections []net.Conn
}

var errKilled = errors.New("killed")

// run runs a command on a machine, with other settings each time.
func (h *history) run(ctx context.Context, paths string, target configs.Target, machine string, troubled bool) error {
	h.mu.Lock()
	job := h.job(machine)
	job.Source.Paths, job.Targets = []string{paths}, []configs.Target{target}
	job.Workers, job.Memory = 1+h.IntN(3), pick[configs.Size](h.Rand, 16<<20, 32<<20, 1<<30)
	job.Doris.BatchSize = pick[configs.Size](h.Rand, 0, 0, 150, 300)
	if h.addresses == "both" {
		job.Doris.Via = pick(h.Rand, "stream", "mysql")
	}
	p := &process{job: job, troubled: troubled}
	p.ctx, p.cancel = context.WithCancel(ctx)
	defer p.cancel()
	adjust := job.Doris.Adjust
	job.Doris.Adjust = func(c *connector.Config) {
		adjust(c)
		c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			return p.track(h.Dial(ctx, network, address))
		}
	}
	h.note("run on %s: overwrite %q, via %q, batches of %d", filepath.Base(job.StateDir), target.Overwrite, job.Doris.Via, job.Doris.BatchSize)
	h.tally["runs"]++
	h.running, p.journals = append(h.running, p), p.readJournals()
	h.mu.Unlock()

	_, err := loaders.Run(p.ctx, job)

	h.mu.Lock()
	defer h.mu.Unlock()
	for p.takeover != nil { // the request that began it may be one that nobody waits for
		ended := p.takeover
		h.mu.Unlock()
		<-ended
		h.mu.Lock()
	}
	if h.running = h.running[:len(h.running)-1]; p.killed {
		err = errors.Join(errKilled, p.restoreJournals())
	}
	h.note("  -> %v", err)
	if err != nil && strings.Contains(err.Error(), "twice") && errors.Is(err, loaders.ErrInDoubt) {
		h.doubt()
		h.tally["histories with a false alarm after a takeover"] = 1
	}
	return err
}

func (p *process) track(conn net.Conn, err error) (net.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && p.killed {
		return nil, errors.Join(errKilled, conn.Close())
	} else if err == nil {
		p.connections = append(p.connections, conn)
	}
	return conn, err
}

func (p *process) kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.killed = true
	p.cancel()
	for _, conn := range p.connections {
		conn.Close()
	}
}

func (p *process) readJournals() map[string][]byte {
	journals := map[string][]byte{}
	paths, _ := filepath.Glob(filepath.Join(p.job.StateDir, "ledger", "*.log"))
	for _, path := range paths {
		journals[path], _ = os.ReadFile(path)
	}
	return journals
}

func (p *process) restoreJournals() (err error) {
	for path := range p.readJournals() {
		err = errors.Join(err, os.WriteFile(path, p.journals[path], 0o600))
	}
	return err
}

// strike decides what happens to a request, which waits meanwhile.
func (h *history) strike(e doristest.Event) *doristest.Fault {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.running) == 0 || strings.HasPrefix(e.Request, "SET ") {
		return nil
	}
	p := h.running[len(h.running)-1]
	if p.killed {
		return &doristest.Fault{}
	}
	before := p.journals
	p.journals = p.readJournals()
	// Most requests change nothing, and those that do are where things go wrong.
	odds := 60
	if e.Label != "" && e.At != doristest.BeforeLookup || e.TxnID != 0 || strings.HasPrefix(e.Request, "ALTER") || strings.HasPrefix(e.Request, "CREATE") {
		odds = 12
	}
	if !p.troubled || h.IntN(odds) > 0 {
		return nil
	}
	fault := pick(h.Rand, e.Faults(pick(h.Rand, 5*time.Second, longestDelay))...)
	h.note("at %v of %.70s %s", e.At, e.Request, e.Label)
	switch choice := h.IntN(12); {
	case choice < 4:
		h.note("it is killed")
		h.tally["kills"]++
		p.kill()
		if e.At == doristest.BeforeRedirect || h.isShared() {
			// It died while it wrote what came before this request, or Doris has the rest.
			for path, now := range p.journals {
				p.journals[path] = now[:len(now)-pick(h.Rand, 0, h.IntN(max(len(now)-len(before[path]), 0)+1))]
			}
		}
		return &doristest.Fault{Delay: fault.Delay, Abort: fault.Abort}
	case choice == 4:
		h.note("it is interrupted")
		h.tally["interrupts"]++
		p.cancel()
	case choice < 7 && h.isShared() && len(h.running) == 1 && p.takeover == nil:
		h.takeOver(p)
	case choice == 7 && !h.hidden: // a user who cannot see labels relies on their lasting half a minute
		h.forget()
		fallthrough
	default:
		h.note("%+v", fault)
		h.tally["faults"]++
		if e.At == doristest.AfterCommit || e.At == doristest.AfterDecision {
			h.tally["faults that hid a commit or a precommit"]++
		}
		return &fault
	}
	return nil
}

// takeOver runs the same command on the other machine, while a process stands still.
func (h *history) takeOver(p *process) {
	h.tally["takeovers of a live run"]++
	other, troubled := h.machines[0], h.IntN(2) == 0
	if other == p.job.StateDir {
		other = h.machines[1]
	}
	ended := make(chan struct{})
	p.takeover = ended
	defer close(ended)
	h.mu.Unlock()
	_ = h.run(context.WithoutCancel(p.ctx), p.job.Source.Paths[0], p.job.Targets[0], other, troubled) // the history's last run must mend all
	h.mu.Lock()
	if p.takeover = nil; h.IntN(2) == 0 {
		h.forget()
		p.troubled = p.troubled && !h.hidden // see strike
	}
}
