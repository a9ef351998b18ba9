package notify

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/outbound"
)

const (
	sendTimeout = 10 * time.Second
	// longestWait bounds what a Retry-After can ask for.
	longestWait = time.Hour
	// maxReply is how much of an answer is read, and maxCause how much of a failure is kept.
	maxReply = 16 << 10
	maxCause = 300
)

type receiver struct {
	config.Receiver
	id string
	// host is the only part of the URL that is ever shown.
	host   string
	client *http.Client
}

func newReceiver(settings config.Receiver) *receiver {
	to := &receiver{Receiver: settings, id: settings.Subscription().Receiver, client: outbound.NewClient(sendTimeout)}
	if address, err := url.Parse(settings.URL); err == nil {
		to.host = address.Host
	}
	return to
}

// send makes one attempt. If that fails, wait is how long the receiver asked to be left alone.
func (r *receiver) send(ctx context.Context, id string, notification core.Notification) (wait time.Duration, err error) {
	request, err := r.request(ctx, id, notification)
	if err != nil {
		return 0, err
	}
	response, err := r.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(response.Body, maxReply))
	switch response.StatusCode / 100 {
	case 2:
		return 0, nil
	case 3:
		reply = []byte("redirects are not followed; put the new address in url")
	}
	return outbound.RetryAfter(response.Header, longestWait), fmt.Errorf("HTTP %d %s", response.StatusCode, reply)
}

func (r *receiver) request(ctx context.Context, id string, notification core.Notification) (*http.Request, error) {
	var payload any = notification
	if r.Slack() {
		payload = forSlack(notification)
	}
	body, err := core.Encode(payload)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Countersign")
	if r.Slack() {
		return request, nil
	}
	signer, err := webhooks.NewWebhook(r.Secret)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signature, err := signer.Sign(id, now, body)
	request.Header.Set(webhooks.HeaderWebhookID, id)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(webhooks.HeaderWebhookSignature, signature)
	return request, err
}

func (s *Service) explain(failure error) string {
	return core.Printable(core.Shorten(strings.TrimSpace(s.mask(outbound.WithoutURL(failure).Error())), maxCause))
}
