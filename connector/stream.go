package connector

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// A backend's log of rejected rows, and how much of it is fetched and shown.
const (
	errorLogPath     = "/api/_load_error_log"
	maxErrorLogBytes = 64 << 10
	maxErrorLogLines = 3
)

func (h *httpProtocol) loadRequest(l *Loader, b Batch) request {
	header := http.Header{
		"Expect":           {"100-continue"},
		"label":            {b.Label},
		"format":           {"csv"},
		"columns":          {columnsHeader(l.table, l.columns)},
		"strict_mode":      {"true"},
		"max_filter_ratio": {"0"},
		"timezone":         {"UTC"},
		"timeout":          {strconv.Itoa(int(h.config.loadTimeout(b.Size) / time.Second))},
	}
	if b.TwoPhase {
		header["two_phase_commit"] = []string{"true"}
	}
	if len(b.TemporaryPartitions) > 0 {
		header["temporary_partitions"] = []string{strings.Join(b.TemporaryPartitions, ",")}
	}
	if codec, ok := codecs[h.config.Compression]; ok {
		header["compress_type"] = []string{codec.name}
	}
	return request{method: http.MethodPut, path: apiPath(l.destination(b), "_stream_load"), header: header}
}

// send makes one Stream Load. A backend commits only a body that ends as it
// should, so a request that breaks off commits nothing.
func (h *httpProtocol) send(ctx context.Context, l *Loader, b Batch) (a Attempt) {
	r := h.loadRequest(l, b)
	err := h.atBackend(ctx, r, func(backend node) error {
		a = h.put(ctx, backend, r, b)
		return a.Err
	})
	if a.Verdict == 0 || errors.Is(err, errUnreachable) {
		return failed(err, NotSent)
	}
	return a
}

func (h *httpProtocol) put(ctx context.Context, backend node, r request, b Batch) Attempt {
	watched, dog := h.config.watch(ctx)
	body := newUpload(watched, dog, b, h.config.Compression)
	r.body, r.size, r.patient = body, body.size(), b.Announce != nil
	answer, err := h.exchange(watched, backend, r, maxReplyBytes)
	dog.end()
	whole, readErr := body.result()
	switch {
	case readErr != nil:
		return Attempt{Verdict: Refused, Err: readErr}
	case err != nil && whole: // a backend asks for the body once it has begun the transaction
		return Attempt{Verdict: Unsure, Begun: true, Err: err}
	case err != nil:
		return failed(err, NotSent)
	case answer.object().text("Status") != "":
		return h.judge(ctx, answer, b.TwoPhase)
	case whole:
		return Attempt{Verdict: Unsure, Err: h.refusal(answer)}
	}
	return failed(h.refusal(answer), NotSent)
}

// judge reads a backend's account of a load.
func (h *httpProtocol) judge(ctx context.Context, answer *reply, twoPhase bool) (a Attempt) {
	o := answer.object()
	o.get("TxnId", &a.Transaction)
	refusedAtOnce := a.Transaction < 0
	a.Transaction = max(a.Transaction, 0)
	a.Begun = a.Transaction > 0
	status := o.text("Status")
	switch {
	case (status == "Success" || status == "Publish Timeout") && o.get("NumberLoadedRows", &a.Rows):
		if a.Verdict, a.Begun = Committed, true; twoPhase && o.text("TwoPhaseCommit") != "false" {
			a.Verdict = Prepared
		}
		return a
	case status == "Label Already Exists" && o.text("ExistingJobStatus") == "FINISHED":
		return Attempt{Verdict: LabelTaken}
	}
	switch a.Err = h.config.serverError(answer.from.String(), o.text("Message")); {
	case status == "Label Already Exists":
		a.Verdict, a.Begun = LabelBusy, true
	case status == "Fail" && isPermanent(a.Err):
		a.Verdict, a.Err = Refused, h.config.serverError(answer.from.String(), o.text("Message"), h.rejectedRows(ctx, answer.from, o)...)
	case status == "Fail" && refusedAtOnce:
		a.Verdict = NotSent
	default: // even "Fail" can follow a commit, if the backend lost the frontend's reply to it
		a.Verdict = Unsure
	}
	return a
}

// rejectedRows returns the start of the log of a failed load, to end a message
// with. It asks only the backend that took the load: in cloud mode the log lies
// in an object store, which must not get the password.
func (h *httpProtocol) rejectedRows(ctx context.Context, backend node, o object) (lines []string) {
	if first := o.text("FirstErrorMsg"); first != "" {
		lines = []string{first}
	}
	link, err := url.Parse(o.text("ErrorURL"))
	if err == nil && link.Path == errorLogPath {
		ctx, cancel := context.WithTimeout(ctx, h.config.dialTimeout())
		defer cancel()
		log, err := h.exchange(ctx, backend, request{method: http.MethodGet, path: link.RequestURI()}, maxErrorLogBytes)
		if err == nil && log.status == http.StatusOK {
			lines = strings.FieldsFunc(string(log.body), func(r rune) bool { return r == '\n' })
		}
	}
	lines = lines[:min(len(lines), maxErrorLogLines)]
	if address := o.text("ErrorURL"); address != "" {
		if link != nil && link.Path != errorLogPath {
			address, _, _ = strings.Cut(address, "?") // an object store's query is a signature
		}
		lines = append(lines, "The whole log is at "+address)
	}
	return lines
}

// decide commits or aborts a transaction, once.
func (h *httpProtocol) decide(ctx context.Context, t Transaction, operation string) error {
	r := request{
		method: http.MethodPut, path: "/api/" + url.PathEscape(t.Database) + "/_stream_load_2pc",
		header: http.Header{"txn_operation": {operation}},
	}
	if t.ID > 0 {
		r.header["txn_id"] = []string{strconv.FormatInt(t.ID, 10)}
	} else {
		r.header["label"] = []string{t.Label}
	}
	return h.atBackend(ctx, r, func(backend node) error {
		answer, err := h.ask(ctx, backend, r)
		if err == nil && answer.object().text("status") != "Success" {
			err = h.refusal(answer)
		}
		return err
	})
}
