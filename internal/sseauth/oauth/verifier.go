package oauth

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"aipibridge/internal/access"
)

// Verify's errors. Any other means that the issuer could not be asked.
var (
	ErrInvalid = errors.New("not a valid access token")
	ErrExpired = errors.New("the access token has expired or was revoked")
	ErrBusy    = errors.New("the rate limit on asking the issuer about new tokens is reached")
)

func invalid(why string) error { return fmt.Errorf("%w: %s", ErrInvalid, why) }

const (
	resultMaxAge = 30 * time.Second
	cacheSize    = 4096
	maxWaiting   = 512 // or strangers' requests would pile up behind an issuer that hangs

	// Introspections a second of tokens that are not in the cache: in all, and for one
	// sender, who therefore cannot keep everybody else's new tokens waiting.
	newTokenRate, newTokenBurst = 10, 30
	senderRate, senderBurst     = 2, 10
)

var bearerSyntax = regexp.MustCompile(`^[\w.~+/-]+=*$`) // RFC 6750, 2.1

// Options configure a Verifier.
type Options struct {
	Resource               Resource
	ClientID, ClientSecret string // for introspection; without them only JWTs are accepted

	// KnownSubject reports whether a subject may call. Only the tokens of those who may
	// are cached, so that no number of other tokens can crowd them out.
	KnownSubject func(subject string) bool
}

// A Verifier checks access tokens. It is safe for concurrent use.
//
// Strangers can send any token, so three things stand between them and the issuer: a
// cache of verdicts, one shared check for each token, and a rate limit on new tokens.
type Verifier struct {
	options   Options
	issuer    *issuer
	checking  singleflight.Group
	waiting   atomic.Int32 // requests in checking
	cache     *lru.Cache[digest, verdict]
	newTokens access.TokenBucket
	senders   *lru.Cache[netip.Prefix, access.TokenBucket]
}

type digest = [sha256.Size]byte

type verdict struct {
	token   Token
	err     error
	checked time.Time
}

func (v verdict) isFresh() bool {
	if v.err != nil {
		return within(v.checked, RetryInterval)
	}
	return within(v.checked, resultMaxAge)
}

// within goes by the wall clock: the monotonic clock stops while the machine sleeps, and
// would keep a revoked token overnight. It is false after the clock was set back.
func within(then time.Time, maxAge time.Duration) bool {
	age := time.Since(then.Round(0))
	return 0 <= age && age < maxAge
}

// NewVerifier checks the options. The issuer is first contacted when a token needs it.
func NewVerifier(options Options) (*Verifier, error) {
	issuer, err := newIssuer(options.Resource.Issuer)
	if err := cmp.Or(err, options.Resource.checkScopes()); err != nil {
		return nil, err
	}
	v := &Verifier{options: options, issuer: issuer, newTokens: access.NewTokenBucket(newTokenRate, newTokenBurst)}
	v.cache, _ = lru.New[digest, verdict](cacheSize) // fails only for a size below one
	v.senders, _ = lru.New[netip.Prefix, access.TokenBucket](cacheSize)
	return v, nil
}

// CheckIssuer reports why tokens cannot be checked just now.
func (v *Verifier) CheckIssuer() error {
	current, err := v.issuer.describe(RetryInterval)
	switch {
	case err != nil || len(current.keys) > 0:
		return err
	case current.introspectionURL == "":
		return errors.New("the issuer publishes neither signing keys nor an introspection_endpoint, so its tokens cannot be checked")
	case v.options.ClientID == "":
		return errors.New("the issuer publishes no signing key: set OAUTH_CLIENT_ID and OAUTH_CLIENT_SECRET_FILE for introspection")
	}
	return nil
}

// Verify returns what token proves. Its sender matters only if the issuer must be asked.
func (v *Verifier) Verify(token string, sender netip.Addr) (Token, error) {
	id := sha256.Sum256([]byte(token))
	result, wasCached := v.cache.Get(id)
	if !result.isFresh() {
		waiting := v.waiting.Add(1)
		defer v.waiting.Add(-1)
		if waiting > maxWaiting && !wasCached {
			return Token{}, errors.New("too many tokens are waiting for the issuer to answer")
		}
		shared, _, _ := v.checking.Do(token, func() (any, error) { return v.check(id, token, sender), nil })
		result = shared.(verdict)
	}
	if result.err == nil && !time.Now().Before(result.token.Expires) {
		return Token{}, ErrExpired
	}
	return result.token, result.err
}

func (v *Verifier) check(id digest, token string, sender netip.Addr) (result verdict) {
	cached, wasCached := v.cache.Get(id)
	if cached.isFresh() {
		return cached // another check ended while this one was starting
	}
	c, err := v.claims(token, wasCached, sender)
	if err == nil {
		result.token, err = c.check(v.options.Resource)
	}
	if wasCached && errors.Is(err, errInactive) {
		err = ErrExpired // it was good once
	}
	result.err = err
	result.checked = time.Now()
	mayCall := err == nil && v.options.KnownSubject(result.token.Subject)
	if wasCached || mayCall {
		v.cache.Add(id, result)
	}
	return result
}

func (v *Verifier) claims(token string, wasCached bool, sender netip.Addr) (claims, error) {
	if !bearerSyntax.MatchString(token) {
		return claims{}, invalid("it has a scheme other than Bearer, or characters that no access token has")
	}
	if signed, err := jose.ParseSignedCompact(token, algorithms); err == nil {
		return v.issuer.signedClaims(signed)
	}
	if v.options.ClientID == "" {
		return claims{}, invalid("no caller has it, it is not a JWT signed with a public key, and OAUTH_CLIENT_ID is not set for introspection")
	}
	if !wasCached && !v.takeIntrospection(sender) {
		return claims{}, ErrBusy
	}
	return v.issuer.introspect(token, v.options.ClientID, v.options.ClientSecret)
}

// takeIntrospection spends one of the sender's introspections, and one of everybody's. An
// IPv6 sender is its /64, in which it can choose any address.
func (v *Verifier) takeIntrospection(sender netip.Addr) bool {
	network, _ := sender.Prefix(min(64, sender.BitLen())) // the length fits
	own, seen := v.senders.Get(network)
	if !seen {
		own = access.NewTokenBucket(senderRate, senderBurst)
		v.senders.Add(network, own)
	}
	wait := own.Take(time.Now(), 1)
	if wait == 0 {
		wait = v.newTokens.Take(time.Now(), 1)
	}
	return wait == 0
}
