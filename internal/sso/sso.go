// Package sso signs people in at an OpenID Connect provider, by the code flow with
// PKCE. It finds out who someone is, and leaves what they may do to package control.
//
// Nothing is kept between the two halves of a sign-in but a ticket in the
// browser, so any instance can finish what another has begun.
package sso

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/seal"
)

// TicketLife is how long a person may take at the provider.
const TicketLife = 15 * time.Minute

const (
	requestTimeout = 10 * time.Second
	// discoveryLife is how long the provider's addresses are taken to stay as they are.
	discoveryLife = time.Hour
)

// A Client is Natron as a provider knows it. It is safe for concurrent use, and
// asks nothing of the provider until someone signs in. Its zero value is ready.
type Client struct {
	discovered atomic.Pointer[discovery]
}

type discovery struct {
	issuer   string
	provider *oidc.Provider
	expiry   time.Time
}

// A ticket is what the second half of a sign-in must know of the first.
type ticket struct {
	State, Nonce, Verifier string
	Callback, Next         string
	Expiry                 time.Time
}

func ticketKey(p *control.Provider) seal.Key {
	return seal.NewKey("sign-in ticket", p.Issuer, p.ClientID, p.ClientSecret)
}

// Begin returns where to send a browser, and the ticket that it must show at
// callback. Finish gives next back.
func (c *Client) Begin(ctx context.Context, p *control.Provider, callback, next string) (address, sealedTicket string, err error) {
	provider, err := c.discover(ctx, p.Issuer)
	if err != nil {
		return "", "", err
	}
	t := ticket{
		State:    rand.Text(),
		Nonce:    rand.Text(),
		Verifier: oauth2.GenerateVerifier(),
		Callback: callback,
		Next:     next,
		Expiry:   time.Now().Add(TicketLife),
	}
	address = oauthConfig(p, provider, callback).AuthCodeURL(t.State, oidc.Nonce(t.Nonce), oauth2.S256ChallengeOption(t.Verifier))
	return address, seal.Seal(ticketKey(p), t), nil
}

// Finish returns who has signed in, given the query that the provider has sent the browser back with.
func (c *Client) Finish(ctx context.Context, p *control.Provider, sealedTicket string, answer url.Values) (who control.Identity, next string, err error) {
	t, isGenuine := seal.Open[ticket](ticketKey(p), sealedTicket)
	switch {
	case !isGenuine || time.Now().After(t.Expiry):
		return who, "", refusal("this browser has begun no sign-in at this address, or it took too long")
	case answer.Get("state") != t.State:
		return who, t.Next, refusal("the state is not that of this browser's latest sign-in")
	case answer.Has("error"):
		return who, t.Next, refusal("the provider answers %.60q: %.200q", answer.Get("error"), answer.Get("error_description"))
	}
	who, err = c.redeem(ctx, p, t, answer.Get("code"))
	return who, t.Next, err
}

// redeem trades a code for the identity that it stands for.
func (c *Client) redeem(ctx context.Context, p *control.Provider, t ticket, code string) (control.Identity, error) {
	provider, err := c.discover(ctx, p.Issuer)
	if err != nil {
		return control.Identity{}, err
	}
	ctx = withClient(ctx)
	tokens, err := oauthConfig(p, provider, t.Callback).Exchange(ctx, code, oauth2.VerifierOption(t.Verifier))
	if err != nil {
		return control.Identity{}, exchangeError(err)
	}
	rawIDToken, _ := tokens.Extra("id_token").(string)
	idToken, err := provider.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, rawIDToken)
	if err != nil {
		return control.Identity{}, refusal("the ID token is not good: %v", err)
	}
	if idToken.Nonce != t.Nonce {
		return control.Identity{}, refusal("the ID token's nonce is not that of this sign-in")
	}
	var said claims
	if err := idToken.Claims(&said); err != nil {
		return control.Identity{}, refusal("the ID token's claims: %v", err)
	}
	if party := said.text("azp"); party != "" && party != p.ClientID {
		return control.Identity{}, refusal("the ID token was issued to another client, %q", party)
	}

	if said.lacksAny(p) && provider.UserInfoEndpoint() != "" {
		more, err := userInfo(ctx, provider, tokens, idToken.Subject)
		if err != nil {
			return control.Identity{}, err
		}
		said.complete(p, more)
	}
	return said.identity(p), nil
}

func userInfo(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token, subject string) (claims, error) {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, outage(err)
	}
	if info.Subject != subject {
		return nil, refusal("the provider's user info is about someone other than its ID token")
	}
	var said claims
	if err := info.Claims(&said); err != nil {
		return nil, refusal("the provider's user info: %v", err)
	}
	return said, nil
}

// Try fetches the provider's description of itself.
func (c *Client) Try(ctx context.Context, issuer string) error {
	_, err := c.discover(ctx, issuer)
	return err
}

// discover holds no lock, so that a provider that hangs makes no queue.
func (c *Client) discover(ctx context.Context, issuer string) (*oidc.Provider, error) {
	last := c.discovered.Load()
	if last != nil && last.issuer == issuer && time.Now().Before(last.expiry) {
		return last.provider, nil
	}
	provider, err := oidc.NewProvider(withClient(ctx), issuer)
	if err != nil {
		return nil, outage(err)
	}
	c.discovered.Store(&discovery{issuer: issuer, provider: provider, expiry: time.Now().Add(discoveryLife)})
	return provider, nil
}

func withClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: requestTimeout})
}

func oauthConfig(p *control.Provider, provider *oidc.Provider, callback string) *oauth2.Config {
	scopes := []string{oidc.ScopeOpenID, "profile", "email"}
	for _, scope := range p.Scopes {
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return &oauth2.Config{
		ClientID:     p.ClientID,
		ClientSecret: p.ClientSecret,
		Endpoint:     provider.Endpoint(),
		RedirectURL:  callback,
		Scopes:       scopes,
	}
}

// exchangeError gives only the code of a provider's answer. Its text may repeat the
// request, with the client's secret, and would be shown to someone who has not signed in.
func exchangeError(err error) error {
	answer, wasAnswered := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case !wasAnswered:
		return outage(err)
	case answer.ErrorCode == "":
		return outage(errors.New(answer.Response.Status))
	default:
		return refusal("the provider does not take the code: %.60q", answer.ErrorCode)
	}
}

func refusal(format string, args ...any) error {
	return control.Mark(control.Unauthenticated, fmt.Errorf(format, args...))
}

func outage(err error) error {
	return control.Mark(control.Transient, fmt.Errorf("the provider gives no good answer: %.300s", err.Error()))
}
