package sseauth

import (
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

const (
	failureBurst     = 20
	failureInterval  = time.Second
	trackedAddresses = 4096
)

// A throttle counts wrong credentials by address, forgetting the oldest address when full.
type throttle struct {
	byNetwork *lru.Cache[netip.Prefix, *rate.Limiter]
}

func newThrottle() *throttle {
	cache, _ := lru.New[netip.Prefix, *rate.Limiter](trackedAddresses) // fails only for a size below one
	return &throttle{cache}
}

// allow counts a failure, and reports whether client is still within its allowance.
func (t *throttle) allow(client netip.Addr) bool {
	limiter, ok := t.byNetwork.Get(network(client))
	if !ok {
		limiter = rate.NewLimiter(rate.Every(failureInterval), failureBurst)
		if first, raced, _ := t.byNetwork.PeekOrAdd(network(client), limiter); raced {
			limiter = first
		}
	}
	return limiter.Allow()
}

// suspects reports whether client has used up half of its allowance.
func (t *throttle) suspects(client netip.Addr) bool {
	limiter, ok := t.byNetwork.Peek(network(client))
	return ok && limiter.Tokens() < failureBurst/2
}

// network takes an IPv6 /64 as one client, since one subscriber holds all of it.
func network(client netip.Addr) netip.Prefix {
	client = client.Unmap()
	prefix, _ := client.Prefix(min(client.BitLen(), 64))
	return prefix
}
