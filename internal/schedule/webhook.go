package schedule

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/configs"
)

const (
	webhookTimeout = 10 * time.Second
	webhookTries   = 3
)

// Webhook is an address that is told of failures. Such an address often holds a
// token, so no message shows it.
type Webhook struct {
	url    string
	client http.Client
}

// NewWebhook checks an address.
func NewWebhook(address string) (*Webhook, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, configs.Invalid(errors.New("the webhook must be an http:// or https:// URL"))
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Webhook{u.String(), http.Client{Timeout: webhookTimeout, CheckRedirect: stay}}, nil
}

// call sends only the first line of the cause: the rest may be Doris's log of rejected
// rows. The text, which a chat shows with its own markup, has none of it.
func (h *Webhook) call(ctx context.Context, job, period string, state State, cause string) error {
	cause, _, _ = strings.Cut(cause, "\n")
	text := fmt.Sprintf("doris-etl: %s: %s", strings.TrimSpace(job+" "+period), state)
	body, err := json.Marshal(map[string]any{"text": text, "job": job, "period": period, "state": state, "error": cause, "time": time.Now().UTC()})
	if err != nil {
		return err
	}
	for try := 1; ; try++ {
		if err = h.post(ctx, body); err == nil || try == webhookTries {
			break
		}
		sleep(ctx, time.Duration(try)*time.Second)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

func (h *Webhook) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := h.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	return nil
}
