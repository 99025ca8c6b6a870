package oauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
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
	ErrBusy    = errors.New("the allowance for asking the issuer about new tokens is used up")
)

func invalid(why string) error { return fmt.Errorf("%w: %s", ErrInvalid, why) }

const (
	resultMaxAge = 30 * time.Second
	cachedTokens = 4096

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

	// KnownSubject reports whether a subject may call. The tokens of those who may
	// are kept where no number of other tokens can crowd them out.
	KnownSubject func(subject string) bool

	// Panicked is told what a check has recovered. Checks run beside any request.
	Panicked func(cause any)
}

// A Verifier checks access tokens. It is safe for concurrent use.
type Verifier struct {
	options                  Options
	issuer                   *issuer
	checking                 singleflight.Group
	known, others            *lru.Cache[digest, checkResult]
	newTokens, suspectTokens access.Allowance
}

type digest = [sha256.Size]byte

type checkResult struct {
	token   Token
	err     error
	checked stamp
	maxAge  time.Duration
}

// NewVerifier checks the options. The issuer is first contacted when a token needs it.
func NewVerifier(options Options) (*Verifier, error) {
	issuer, err := newIssuer(options.Resource.Issuer)
	if err := cmp.Or(err, options.Resource.checkScopes()); err != nil {
		return nil, err
	}
	v := &Verifier{
		options:       options,
		issuer:        issuer,
		newTokens:     access.NewAllowance(newTokenRate, newTokenBurst),
		suspectTokens: access.NewAllowance(suspectRate, suspectBurst),
	}
	v.known, _ = lru.New[digest, checkResult](cachedTokens) // fails only for a size below one
	v.others, _ = lru.New[digest, checkResult](cachedTokens)
	return v, nil
}

// CheckIssuer reports why tokens cannot be checked just now.
func (v *Verifier) CheckIssuer() (err error) {
	defer v.recoverAs(&err)
	return v.issuer.check(v.options.ClientID != "")
}

func (v *Verifier) recoverAs(err *error) {
	if cause := recover(); cause != nil {
		v.options.Panicked(cause)
		*err = errors.New("the check panicked: see the log")
	}
}

// Verify returns what token proves. suspect says that its sender has been
// sending wrong tokens, which matters only if the issuer must be asked.
func (v *Verifier) Verify(ctx context.Context, token string, suspect bool) (Token, error) {
	id := sha256.Sum256([]byte(token))
	result, fresh := v.cached(id)
	if !fresh {
		// The check is shared, so it does not end with the request that began it.
		select {
		case <-ctx.Done():
			return Token{}, ctx.Err()
		case shared := <-v.checking.DoChan(string(id[:]), func() (any, error) { return v.check(id, token, suspect), nil }):
			result = shared.Val.(checkResult)
		}
	}
	if result.err == nil && !time.Now().Before(result.token.Expires) {
		return Token{}, ErrExpired
	}
	return result.token, result.err
}

func (v *Verifier) cached(id digest) (result checkResult, fresh bool) {
	result, ok := v.known.Get(id)
	if !ok {
		result, _ = v.others.Get(id)
	}
	return result, result.checked.newerThan(result.maxAge)
}

func (v *Verifier) check(id digest, token string, suspect bool) (result checkResult) {
	defer v.recoverAs(&result.err)
	if other, fresh := v.cached(id); fresh {
		return other // another check ended while this one was starting
	}
	known := v.known.Contains(id)
	var c claims
	if c, result.err = v.claims(token, known, suspect); result.err == nil {
		result.token, result.err = c.check(v.options.Resource, time.Now())
	}
	if known && errors.Is(result.err, errInactive) {
		result.err = ErrExpired // its client is no guesser, and needs the 401 that makes it refresh
	}

	definite := result.err == nil || errors.Is(result.err, ErrInvalid) || errors.Is(result.err, ErrExpired)
	result.checked, result.maxAge = newStamp(), RetryInterval
	if definite && !errors.Is(result.err, errUnsigned) { // its key may be about to appear
		result.maxAge = resultMaxAge
	}
	switch {
	case errors.Is(result.err, ErrBusy):
	case known && !definite, result.err == nil && v.options.KnownSubject(result.token.Subject):
		v.known.Add(id, result)
	default:
		v.known.Remove(id)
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
		allowance = v.suspectTokens
	}
	if !known && allowance.Take(time.Now(), 1) > 0 {
		return claims{}, ErrBusy
	}
	return v.issuer.introspect(token, v.options.ClientID, v.options.ClientSecret)
}
