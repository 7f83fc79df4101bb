package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/doris-etl/doris-etl/connector"
)

// format is the version that starts each body:
//
//	FORMAT RUN JSON [tab FILES]
//
// The JSON is a [Run], whose first step also lists its files. A line numbered
// zero, of run zero, is a note.
const format = 1

// note is what only this state folder knows. It is no step, and never goes to Doris.
type note struct {
	Place   *Place   `json:"place,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	// Stamps starts the paths in the note's list, of files that were found unchanged
	// under a new stamp.
	Stamps *string `json:"stamps,omitempty"`
	// Sender is the owner token of a process that took a lease while it held this folder's lock.
	Sender string `json:"sender,omitempty"`
}

// Place says which table a ledger is for.
type Place struct {
	Table string `json:"table"`
	// Addresses are all by which the cluster has been reached.
	Addresses []string `json:"addresses"`
	// Shared says that the ledger is also kept in Doris.
	Shared bool `json:"shared"`
}

// Failure is why a target's latest attempt failed, which may be before it began a run.
type Failure struct {
	Key
	Error string    `json:"error,omitempty"` // empty takes the last one back
	At    time.Time `json:"at"`
}

// History is what a table's ledger says.
type History struct {
	Place
	// Runs are in order.
	Runs     []*Run
	Failures map[Key]Failure

	journal journal
	head    Step // without its body
	stamps  []stampList
	sender  string // the last that was noted
}

type stampList struct {
	under string
	files extent
}

// ReadAll returns the history of each table in a state folder. It takes no lock.
func ReadAll(stateDir string) ([]*History, error) { return readMatching(stateDir, "*") }

// ChainOf returns the name of the chain that holds a table's ledger.
func ChainOf(table connector.TableName) string { return "table:" + table.Table }

// Fetch returns a table's runs as Doris has them. It changes nothing.
func Fetch(ctx context.Context, client *connector.Client, table connector.TableName) (*History, error) {
	chain, err := FindChain(ctx, client, table.Database, ChainOf(table))
	if err != nil {
		return nil, err
	}
	steps, err := chain.Read(ctx, 1)
	if err != nil {
		return nil, err
	}
	h := &History{Place: Place{Table: table.String(), Shared: true}}
	for _, step := range slices.Backward(steps) {
		number, record, _, err := splitBody(step.Body)
		if err == nil && (h.Last() == nil || h.Last().Number != number) {
			h.Runs = append(h.Runs, new(Run))
			err = json.Unmarshal(record, h.Last())
		}
		if err != nil {
			return nil, fmt.Errorf("step %d in %s: %w", step.Number, chain.table, err)
		}
	}
	slices.Reverse(h.Runs)
	return h, nil
}

const folderName, extension = "ledger", ".log"

func readMatching(stateDir, pattern string) (histories []*History, err error) {
	dir := filepath.Join(stateDir, folderName)
	entries, err := os.ReadDir(dir)
	if os.IsNotExist(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the state folder (--state-dir chooses it): %w", err)
	}
	for _, entry := range entries {
		if ok, _ := filepath.Match(pattern+extension, entry.Name()); ok && err == nil {
			h := newHistory(filepath.Join(dir, entry.Name()))
			if err = h.journal.open(false); err == nil {
				err = h.catchUp()
			}
			if h.journal.close(); h.Table != "" { // or its first line was never written
				histories = append(histories, h)
			}
		}
	}
	return histories, err
}

func newHistory(path string) *History {
	return &History{journal: journal{path: path}, Failures: map[Key]Failure{}}
}

// Last returns the last run, which alone can be unfinished, or nil.
func (h *History) Last() *Run {
	if len(h.Runs) == 0 {
		return nil
	}
	return h.Runs[len(h.Runs)-1]
}

// catchUp reads the lines that have been added to the journal. Of each run it
// parses only the last step, and no list of files.
func (h *History) catchUp() error {
	var unparsed []byte
	parse := func() error {
		if len(unparsed) == 0 {
			return nil
		}
		run := &Run{files: h.Last().files}
		h.Runs[len(h.Runs)-1] = run
		defer func() { unparsed = unparsed[:0] }()
		return json.Unmarshal(unparsed, run)
	}
	err := h.journal.scan(h.journal.size, func(step Step, end int64) error {
		number, record, files, err := splitBody(step.Body)
		list := extent{end - int64(len(files)), int64(len(files))}
		switch runs := int64(len(h.Runs)); {
		case err != nil:
			return err
		case step.Number == 0:
			h.journal.size = end + 1
			return h.readNote(record, list)
		case step.Number != h.head.Number+1 || number != runs+1 && number != max(runs, 1):
			return errDamaged
		case number > runs:
			if err := parse(); err != nil {
				return err
			}
			h.Runs = append(h.Runs, &Run{files: list})
		}
		unparsed = append(unparsed[:0], record...)
		h.head, h.journal.size = Step{Number: step.Number, Owner: step.Owner}, end+1
		return nil
	})
	if err != nil {
		return err
	}
	return parse()
}

func (h *History) readNote(record []byte, files extent) error {
	var n note
	switch err := json.Unmarshal(record, &n); {
	case err != nil:
		return err
	case n.Place != nil:
		h.Place = *n.Place
	case n.Stamps != nil:
		h.stamps = append(h.stamps, stampList{*n.Stamps, files})
	case n.Sender != "":
		h.sender = n.Sender
	case n.Failure == nil:
	case n.Failure.Error == "":
		delete(h.Failures, n.Failure.Key)
	default:
		h.Failures[n.Failure.Key] = *n.Failure
	}
	return nil
}

func joinBody(run int64, record any, files []File) ([]byte, error) {
	text, err := json.Marshal(record)
	body := fmt.Appendf(nil, "%d %d %s", format, run, text)
	if len(files) > 0 {
		body = append(append(body, '\t'), encodeFiles(files)...)
	}
	return body, err
}

func splitBody(body []byte) (run int64, record, files []byte, err error) {
	version, body, _ := bytes.Cut(body, []byte(" "))
	if string(version) != strconv.Itoa(format) {
		return 0, nil, nil, fmt.Errorf("the ledger has format %.9q, and this release knows only %d; use a later release", version, format)
	}
	number, body, _ := bytes.Cut(body, []byte(" "))
	record, files, _ = bytes.Cut(body, []byte("\t"))
	run, err = strconv.ParseInt(string(number), 10, 64)
	return run, record, files, err
}

func (h *History) eachFile(d *fileDecoder, list extent, use func(File)) error {
	if list.size == 0 {
		return nil
	}
	if err := d.decode(io.NewSectionReader(h.journal.file, list.offset, list.size), use); err != nil {
		return fmt.Errorf("%s, at byte %d: %w", h.journal.path, list.offset, err)
	}
	return nil
}
