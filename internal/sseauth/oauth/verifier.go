package oauth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/go-jose/go-jose/v4"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

// Verify's errors. Any other means that the issuer could not be asked.
var (
	ErrInvalid = errors.New("not a valid access token")
	ErrExpired = errors.New("the access token has expired or was revoked")
	ErrBusy    = errors.New("the allowance for asking the issuer about new tokens is used up")
)

func invalid(why string) error { return fmt.Errorf("%w: %s", ErrInvalid, why) }

const (
	verdictMaxAge = 30 * time.Second
	cachedTokens  = 4096

	// Introspections a second of tokens never seen before. Addresses that keep
	// sending wrong ones share the smaller allowance and leave the other alone.
	newTokenRate, newTokenBurst = 10, 30
	suspectRate, suspectBurst   = 2, 2
)

var bearerSyntax = regexp.MustCompile(`^[\w.~+/-]+=*$`) // RFC 6750, 2.1

// Options configure a Verifier.
type Options struct {
	Resource               Resource
	ClientID, ClientSecret string // for introspection; without them only JWTs are accepted

	// Welcome reports whether a subject may call. The tokens of those who may
	// are kept where no number of other tokens can crowd them out.
	Welcome func(subject string) bool
}

// A Verifier checks access tokens. It is safe for concurrent use.
type Verifier struct {
	options             Options
	issuer              *issuer
	checking            singleflight.Group
	welcome, others     *lru.Cache[digest, verdict]
	newTokens, suspects *rate.Limiter
}

type digest = [sha256.Size]byte

type verdict struct {
	access Access
	err    error
	until  time.Time
}

// NewVerifier checks the options. The issuer is first contacted when a token needs it.
func NewVerifier(options Options) (*Verifier, error) {
	issuer, err := newIssuer(options.Resource.Issuer)
	if err != nil {
		return nil, err
	}
	v := &Verifier{
		options:   options,
		issuer:    issuer,
		newTokens: rate.NewLimiter(newTokenRate, newTokenBurst),
		suspects:  rate.NewLimiter(suspectRate, suspectBurst),
	}
	v.welcome, _ = lru.New[digest, verdict](cachedTokens) // fails only for a size below one
	v.others, _ = lru.New[digest, verdict](cachedTokens)
	return v, nil
}

// Verify returns what token proves. suspect says that its sender has been
// sending wrong tokens, which matters only if the issuer must be asked.
func (v *Verifier) Verify(ctx context.Context, token string, suspect bool) (Access, error) {
	id := sha256.Sum256([]byte(token))
	result, fresh := v.recall(id)
	if !fresh {
		// The check is shared, so it does not end with the request that began it.
		select {
		case <-ctx.Done():
			return Access{}, ctx.Err()
		case shared := <-v.checking.DoChan(string(id[:]), func() (any, error) { return v.decide(id, token, suspect), nil }):
			result = shared.Val.(verdict)
		}
	}
	if result.err == nil && !time.Now().Before(result.access.Expires) {
		return Access{}, ErrExpired
	}
	return result.access, result.err
}

func (v *Verifier) recall(id digest) (result verdict, fresh bool) {
	result, ok := v.welcome.Get(id)
	if !ok {
		result, _ = v.others.Get(id)
	}
	return result, time.Now().Before(result.until)
}

func (v *Verifier) decide(id digest, token string, suspect bool) verdict {
	if result, fresh := v.recall(id); fresh {
		return result // another check ended while this one was starting
	}
	known := v.welcome.Contains(id)
	var result verdict
	var c claims
	if c, result.err = v.claims(token, known, suspect); result.err == nil {
		result.access, result.err = c.access(v.options.Resource, time.Now())
	}
	if known && errors.Is(result.err, errInactive) {
		result.err = ErrExpired // its client is no guesser, and needs the 401 that makes it refresh
	}

	settled := result.err == nil || errors.Is(result.err, ErrInvalid) || errors.Is(result.err, ErrExpired)
	result.until = time.Now().Add(RetryInterval)
	if settled && !errors.Is(result.err, errUnsigned) { // its key may be about to appear
		result.until = time.Now().Add(verdictMaxAge)
	}
	switch {
	case errors.Is(result.err, ErrBusy):
	case known && !settled, result.err == nil && v.options.Welcome(result.access.Subject):
		v.welcome.Add(id, result)
	default:
		v.welcome.Remove(id)
		v.others.Add(id, result)
	}
	return result
}

func (v *Verifier) claims(token string, known, suspect bool) (claims, error) {
	if !bearerSyntax.MatchString(token) {
		return claims{}, invalid("it has a scheme other than Bearer, or characters that no access token has")
	}
	if signed, err := jose.ParseSignedCompact(token, algorithms); err == nil {
		return v.issuer.signedClaims(signed)
	}
	if v.options.ClientID == "" {
		return claims{}, invalid("no caller has it, it is not a JWT signed with a public key, and OAUTH_CLIENT_ID is not set for introspection")
	}
	allowance := v.newTokens
	if suspect {
		allowance = v.suspects
	}
	if !known && !allowance.Allow() {
		return claims{}, ErrBusy
	}
	return v.issuer.introspect(token, v.options.ClientID, v.options.ClientSecret)
}
