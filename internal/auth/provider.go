package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"countersign/internal/config"
	"countersign/internal/core"
)

const providerTimeout = 15 * time.Second

// Why a sign-in through the provider is refused. The log or the audit log has the details.
var (
	ErrProviderDown = core.Unavailable("the identity provider cannot be reached")
	ErrNotVouched   = core.Errorf(core.CodeUnauthenticated, "the identity provider did not confirm who you are")
)

// Provider is an OIDC provider. It is first contacted when someone signs in, so its outage stops no start.
type Provider struct {
	settings   config.OIDC
	client     *http.Client
	discovered atomic.Pointer[oidc.Provider]
}

// NewProvider returns nil if none is configured.
func NewProvider(settings config.OIDC) *Provider {
	if settings.Issuer == "" {
		return nil
	}
	settings.UserClaim, settings.GroupsClaim = cmp.Or(settings.UserClaim, "email"), cmp.Or(settings.GroupsClaim, "groups")
	if settings.Scopes == nil {
		settings.Scopes = []string{"email", "profile"}
	}
	return &Provider{settings: settings, client: &http.Client{Timeout: providerTimeout}}
}

// Trip is one browser's way to the provider and back.
type Trip struct {
	// Secret is known only to that browser. The state, the nonce and PKCE's verifier derive from it,
	// so a stranger who starts a trip makes the service store nothing.
	Secret      string
	RedirectURL string
}

func (t Trip) state() string    { return core.Digest("state", t.Secret) }
func (t Trip) nonce() string    { return core.Digest("nonce", t.Secret) }
func (t Trip) verifier() string { return core.Digest("verifier", t.Secret) }

func (p *Provider) oauth(ctx context.Context, trip Trip) (*oauth2.Config, error) {
	if p.discovered.Load() == nil {
		discovered, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.settings.Issuer)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrProviderDown, err)
		}
		p.discovered.Store(discovered)
	}
	return &oauth2.Config{
		ClientID: p.settings.ClientID, ClientSecret: p.settings.ClientSecret, Endpoint: p.discovered.Load().Endpoint(),
		RedirectURL: trip.RedirectURL, Scopes: append([]string{oidc.ScopeOpenID}, p.settings.Scopes...),
	}, nil
}

// Begin returns the provider's address to send the browser to.
func (p *Provider) Begin(ctx context.Context, trip Trip) (string, error) {
	client, err := p.oauth(ctx, trip)
	if err != nil {
		return "", err
	}
	return client.AuthCodeURL(trip.state(), oidc.Nonce(trip.nonce()), oauth2.S256ChallengeOption(trip.verifier())), nil
}

// Return is what the browser brings back from the provider.
type Return struct {
	State, Code, Error string
}

// identity is a person as the provider vouches for them.
type identity struct {
	issuer, subject, name string
	groups                []string
}

func (p *Provider) identify(ctx context.Context, trip Trip, back Return) (identity, error) {
	switch {
	case trip.Secret == "" || back.State != trip.state():
		return identity{}, errors.New("this browser did not start the sign-in, or took too long")
	case back.Code == "":
		return identity{}, fmt.Errorf("the provider answered %.100q", back.Error)
	}
	client, err := p.oauth(ctx, trip)
	if err != nil {
		return identity{}, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	granted, err := client.Exchange(ctx, back.Code, oauth2.VerifierOption(trip.verifier()))
	if err != nil {
		return identity{}, err
	}
	signed, _ := granted.Extra("id_token").(string)
	token, err := p.discovered.Load().Verifier(&oidc.Config{ClientID: p.settings.ClientID}).Verify(ctx, signed)
	if err != nil {
		return identity{}, err
	}
	var claims map[string]any
	switch err := token.Claims(&claims); {
	case err != nil:
		return identity{}, err
	case token.Nonce != trip.nonce():
		return identity{}, errors.New("the ID token has another sign-in's nonce")
	case token.Subject == "":
		return identity{}, errors.New("the ID token has no subject")
	case claims["azp"] != nil && claims["azp"] != p.settings.ClientID:
		return identity{}, errors.New("the ID token was issued to another client")
	case p.settings.UserClaim == "email" && fmt.Sprint(claims["email_verified"]) == "false":
		return identity{}, errors.New("the provider has not verified the email address")
	}
	who := identity{issuer: p.settings.Issuer, subject: token.Subject}
	who.name, _ = claims[p.settings.UserClaim].(string)
	groups, isList := claims[p.settings.GroupsClaim].([]any)
	if !isList {
		groups = []any{claims[p.settings.GroupsClaim]} // Some providers send a single group as text.
	}
	for _, group := range groups {
		if name, isText := group.(string); isText {
			who.groups = append(who.groups, name)
		}
	}
	return who, nil
}
