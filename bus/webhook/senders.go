package webhook

// This file has the checks of the senders that sign in a way of their own.

import (
	"cmp"
	"fmt"
	"mime"
	"net/http"
	"strings"
)

// giteaSignature covers the JSON, also where that is posted as a field of a form.
func giteaSignature(e Endpoint) (authenticator, error) {
	authenticate, err := hmacPreset(Endpoint{Header: "X-Gitea-Signature"})(e)
	return func(r *http.Request) (verifier, error) {
		verify, err := authenticate(r)
		if err != nil {
			return nil, err
		}
		mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		return func(body []byte) error {
			err := verify(body)
			if err == nil || mediaType != formType {
				return err
			}
			// Any other field would reach the event unsigned.
			payload, isPayload := strings.CutPrefix(string(body), "payload=")
			if !isPayload || strings.Contains(payload, "&") {
				return err
			}
			return verify([]byte(unescapeField(payload)))
		}, nil
	}, err
}

// gitlabTokens takes the secret as GitLab's secret token, which is sent as it is.
// One in the form of a signing token may instead sign, as in Standard Webhooks.
func gitlabTokens(e Endpoint) (authenticator, error) {
	const header = "X-Gitlab-Token"
	read := func(r *http.Request) string { return r.Header.Get(header) }
	bySecretToken := token(e.Secret, header, read)
	bySignature, err := standardSignature(e)
	canSign := err == nil && strings.HasPrefix(e.Secret, standardPrefix)

	return func(r *http.Request) (verifier, error) {
		verify, err := bySecretToken(r)
		isSigned := firstHeader(r.Header, standardHeaders("Signature")) != ""
		switch {
		case err == nil || !isSigned:
			return verify, err
		case canSign:
			return bySignature(r)
		}
		return nil, unauthorized("%v; to check the signature instead, make GitLab's signing token (whsec_…) the endpoint's secret", err)
	}, checkFitsHeader(e.Secret)
}

const (
	grafanaSignatureHeader = "X-Grafana-Alerting-Signature"
	// Grafana has no default for this one: it signs the time only once it is given a name.
	grafanaTimestampHeader = "X-Grafana-Alerting-Timestamp"
)

// grafanaSignature covers "<timestamp>:<body>". The timestamp cannot be optional:
//
//  1. Someone records a delivery that was signed with its timestamp.
//  2. Later they send "<timestamp>:<body>" as the body, and no timestamp.
//  3. The old signature fits, and would do so for ever.
func grafanaSignature(e Endpoint) (authenticator, error) {
	timestampHeader := cmp.Or(e.TimestampHeader, grafanaTimestampHeader)
	if !headerSyntax.MatchString(timestampHeader) {
		return nil, fmt.Errorf("timestamp_header %q is not the name of a header", timestampHeader)
	}
	authenticate, err := hmacPreset(Endpoint{Header: cmp.Or(e.Header, grafanaSignatureHeader)})(e)
	return func(r *http.Request) (verifier, error) {
		verify, err := authenticate(r)
		timestamp := r.Header.Get(timestampHeader)
		switch {
		case err != nil:
			return nil, err
		case timestamp == "":
			return nil, unauthorized("%s is missing; give that name as the timestamp header of Grafana's contact point", timestampHeader)
		case !isRecent(timestamp):
			return nil, staleError(timestampHeader)
		}
		return func(body []byte) error {
			return verify(append([]byte(timestamp+":"), body...))
		}, nil
	}, err
}
