package admin

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/access"
	"aipibridge/internal/telemetry"
)

// Durations are milliseconds.
var statusFormat = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	json.WithMarshalers(json.MarshalToFunc(func(out *jsontext.Encoder, d time.Duration) error {
		return out.WriteToken(jsontext.Float(float64(d.Microseconds()) / 1000))
	})),
	json.WithUnmarshalers(json.UnmarshalFromFunc(func(in *jsontext.Decoder, d *time.Duration) error {
		var ms float64
		err := json.UnmarshalDecode(in, &ms)
		*d = time.Duration(ms * float64(time.Millisecond))
		return err
	})),
)

func writeStatus(w http.ResponseWriter, status telemetry.Status) {
	body, err := json.Marshal(status, statusFormat)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // the reader has gone
}

// Fetch reads the status of the bridge whose ADMIN_ADDR is addr.
func Fetch(ctx context.Context, addr string) (status telemetry.Status, err error) {
	addr = access.Reachable(addr)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+"/status.json", nil)
	if err != nil {
		return status, err
	}
	direct := &http.Transport{DisableKeepAlives: true} // with no proxy
	response, err := direct.RoundTrip(request)
	if err != nil {
		return status, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return status, fmt.Errorf("%s answers %s, so it is not the bridge's admin listener", addr, response.Status)
	}
	if err := json.UnmarshalRead(response.Body, &status, statusFormat); err != nil {
		return status, fmt.Errorf("%s does not give this version's status: %w", addr, err)
	}
	return status, nil
}
