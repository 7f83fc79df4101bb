package schedule

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTheWebhookKeepsItsAddressAndRejectedRowsToItself(t *testing.T) {
	redirect := func(*http.Request) (*http.Response, error) {
		answer := httptest.NewRecorder()
		answer.Header().Set("Location", "/elsewhere")
		answer.WriteHeader(http.StatusTemporaryRedirect)
		return answer.Result(), nil
	}
	hang := func(r *http.Request) (*http.Response, error) {
		<-r.Context().Done()
		return nil, context.Cause(r.Context())
	}
	for _, answer := range []transportFunc{redirect, hang} {
		synctest.Test(t, func(t *testing.T) {
			webhook, err := NewWebhook("http://127.0.0.1/t0ken")
			if err != nil {
				t.Fatal(err)
			}
			calls, start := 0, time.Now()
			webhook.client.Transport = transportFunc(func(r *http.Request) (*http.Response, error) {
				body, _ := io.ReadAll(r.Body)
				if calls++; r.URL.Path != "/t0ken" || !strings.Contains(string(body), `"error":"rows were rejected"`) {
					t.Errorf("%s got %s", r.URL, body)
				}
				return answer(r)
			})
			err = webhook.call(t.Context(), "a", "2026-03-01", Failed, "rows were rejected\nthe rows")
			if err == nil || strings.Contains(err.Error(), "t0ken") || calls != 3 || time.Since(start) > time.Minute {
				t.Errorf("got %v after %d calls and %v", err, calls, time.Since(start))
			}
		})
	}
	if _, err := NewWebhook("hooks/t0ken"); err == nil || strings.Contains(err.Error(), "t0ken") {
		t.Error(err)
	}
}
