package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

// How much of a backend's log of rejected rows is fetched and shown.
const (
	maxErrorLogBytes = 64 << 10
	maxErrorLogLines = 3
)

// send makes one Stream Load. The frontend gets the headers alone and names a
// backend, which gets them again with the rows. Their length is declared, so a
// request that breaks off commits nothing.
func (h *httpProtocol) send(ctx context.Context, l *Loader, b Batch) attempt {
	timeout := h.config.loadTimeout(b.Size)
	r := request{method: http.MethodPut, path: apiPath(l.table.Name, "_stream_load"), header: http.Header{
		"Expect":           {"100-continue"},
		"label":            {b.Label},
		"format":           {"csv"},
		"columns":          {columnsHeader(l.table, l.columns)},
		"strict_mode":      {"true"},
		"max_filter_ratio": {"0"},
		"timezone":         {"UTC"},
		"timeout":          {strconv.Itoa(int(timeout / time.Second))},
	}}
	answer, err := h.askFrontend(ctx, r)
	if err != nil {
		return attempt{verdict: notSent, err: err}
	}
	if answer.status != http.StatusTemporaryRedirect {
		return h.refusedAttempt(answer)
	}
	frontend := answer.from
	backend, err := answer.redirect("backend")
	if err != nil {
		return attempt{verdict: refused, err: err}
	}

	loadCtx, cancel := context.WithTimeout(ctx, timeout)
	body := &upload{ctx: loadCtx, rest: io.NewSectionReader(b.Data, 0, b.Size), left: b.Size}
	r.body, r.size = body, b.Size
	answer, err = h.exchange(loadCtx, backend, r, maxReplyBytes)
	cancel()
	whole, readErr := body.result()
	switch {
	case readErr != nil:
		return attempt{verdict: refused, err: fmt.Errorf("reading the rows: %w", readErr)}
	case err != nil && whole: // a backend asks for the body once it has begun the transaction
		return attempt{verdict: unsure, begun: true, err: err}
	case errors.Is(err, errUnreachable):
		return attempt{verdict: notSent, err: fmt.Errorf("%w (%s named it; loading by MySQL needs no backend's address)", err, frontend)}
	case err != nil:
		return attempt{verdict: notSent, err: err}
	case answer.object().text("Status") != "":
		return h.judge(ctx, answer)
	}
	a := h.refusedAttempt(answer)
	if whole {
		a.verdict = unsure
	}
	return a
}

func (h *httpProtocol) refusedAttempt(answer *reply) attempt {
	transient, err := h.refusal(answer)
	if transient {
		return attempt{verdict: notSent, err: err}
	}
	return attempt{verdict: refused, err: err}
}

// judge reads a backend's account of a load.
func (h *httpProtocol) judge(ctx context.Context, answer *reply) attempt {
	o := answer.object()
	a := attempt{err: h.config.serverError(answer.from.String(), o.text("Message"))}
	var transaction int64
	o.get("TxnId", &transaction)
	switch status := o.text("Status"); {
	case (status == "Success" || status == "Publish Timeout") && o.get("NumberLoadedRows", &a.rows):
		return attempt{verdict: committed, rows: a.rows}
	case status == "Label Already Exists" && o.text("ExistingJobStatus") == "FINISHED":
		return attempt{verdict: labelTaken}
	case status == "Label Already Exists":
		a.verdict, a.begun = labelBusy, true
	case status == "Fail" && isPermanent(a.err):
		a.verdict, a.err = refused, fmt.Errorf("%w%s", a.err, h.rejectedRows(ctx, answer.from, o))
	case status == "Fail" && transaction < 0:
		a.verdict = notSent
	default: // even "Fail" can follow a commit, if the backend lost the frontend's reply to it
		a.verdict, a.begun = unsure, transaction > 0
	}
	return a
}

// rejectedRows returns the start of the log of a failed load, to end a message
// with. It asks only the backend that took the load: in cloud mode the log lies
// in an object store, which must not get the password.
func (h *httpProtocol) rejectedRows(ctx context.Context, backend node, o object) string {
	var lines []string
	if first := o.text("FirstErrorMsg"); first != "" {
		lines = []string{first}
	}
	link, err := url.Parse(o.text("ErrorURL"))
	if err == nil && link.Path == "/api/_load_error_log" {
		ctx, cancel := context.WithTimeout(ctx, h.config.dialTimeout())
		defer cancel()
		log, err := h.exchange(ctx, backend, request{method: http.MethodGet, path: link.RequestURI()}, maxErrorLogBytes)
		if err == nil && log.status == http.StatusOK {
			lines = strings.FieldsFunc(string(log.body), func(r rune) bool { return r == '\n' })
		}
	}
	lines = lines[:min(len(lines), maxErrorLogLines)]
	if address := o.text("ErrorURL"); address != "" {
		lines = append(lines, "The whole log is at "+address)
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString("\n  " + h.config.quote(line))
	}
	return text.String()
}

// upload is a request body that yields nothing once its context has ended. An
// [http.Transport] goes on reading for a moment after that, and even after it has
// returned, and the rest of the rows could still commit the load.
type upload struct {
	ctx  context.Context
	mu   sync.Mutex
	rest io.Reader
	left int64
	err  error // of rest
}

func (u *upload) Read(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.left == 0 {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), u.left)]
	if u.ctx.Err() == nil {
		_, u.err = io.ReadFull(u.rest, p)
	}
	if err := cmp.Or(u.err, u.ctx.Err()); err != nil {
		return 0, err
	}
	u.left -= int64(len(p))
	return len(p), nil
}

// result reports whether every byte was handed out, and any failure to read
// them. It is final once the context has ended.
func (u *upload) result() (whole bool, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.left == 0, u.err
}
