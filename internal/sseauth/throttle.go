package sseauth

import (
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"aipibridge/internal/access"
)

const (
	failureBurst     = 20
	failureInterval  = time.Second
	trackedAddresses = 4096
)

// A throttle counts wrong credentials by address, forgetting the oldest address when full.
type throttle struct {
	byNetwork *lru.Cache[netip.Prefix, access.Allowance]
}

func newThrottle() *throttle {
	cache, _ := lru.New[netip.Prefix, access.Allowance](trackedAddresses) // fails only for a size below one
	return &throttle{cache}
}

// allow counts a failure, and reports whether client is still within its allowance.
func (t *throttle) allow(client netip.Addr) bool {
	allowance, ok := t.byNetwork.Get(network(client))
	if !ok {
		allowance = access.NewAllowance(1/failureInterval.Seconds(), failureBurst)
		if first, raced, _ := t.byNetwork.PeekOrAdd(network(client), allowance); raced {
			allowance = first
		}
	}
	return allowance.Take(time.Now(), 1) == 0
}

// isSuspect reports whether client has used up half of its allowance.
func (t *throttle) isSuspect(client netip.Addr) bool {
	allowance, ok := t.byNetwork.Peek(network(client))
	return ok && allowance.Left(time.Now()) < failureBurst/2
}

// network takes an IPv6 /64 as one client, since one subscriber holds all of it.
func network(client netip.Addr) netip.Prefix {
	client = client.Unmap()
	prefix, _ := client.Prefix(min(client.BitLen(), 64))
	return prefix
}
