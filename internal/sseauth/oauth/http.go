package oauth

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/access"
)

const (
	requestTimeout   = 3 * time.Second
	maxResponseBytes = 1 << 20
)

// isSafe reports whether no network can read or change what is sent to a URL.
func isSafe(u *url.URL, allowLoopback bool) bool {
	local := allowLoopback && u.Scheme == "http" && access.IsLoopback(u.Hostname())
	return local || u.Scheme == "https"
}

func (i *issuer) get(address string, reply any) error {
	request, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	return i.exchange(request, reply)
}

type statusError struct {
	address string
	status  int
}

func (e statusError) Error() string { return fmt.Sprintf("%s answered %d", e.address, e.status) }

// exchange never quotes the reply in an error, since that could echo a token.
func (i *issuer) exchange(request *http.Request, reply any) error {
	address := request.URL.Redacted()
	if !isSafe(request.URL, i.url.Scheme == "http") {
		return fmt.Errorf("the issuer's endpoint %.200q is not https", address)
	}
	request.Header.Set("Accept", "application/json")
	response, err := i.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return statusError{address, response.StatusCode}
	}
	if json.UnmarshalRead(io.LimitReader(response.Body, maxResponseBytes), reply) != nil {
		return fmt.Errorf("%s did not answer with the JSON that is expected", address)
	}
	return nil
}
