package dashboard

import (
	"encoding/json"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/fuzzcap"
)

func FuzzQuery(f *testing.F) {
	f.Add("window=5m&search=arena+match%3Dm1&offset=25&server=default/arena-00000/uid&all=fleets&from=-1")
	f.Add("ended=1&cause=Crash&all=nodes&from=9223372036854775807&offset=-9223372036854775808")
	f.Add("window=0")
	w := withFleets(busyWorld(60, noon), 30)
	f.Fuzz(func(t *testing.T, text string) {
		values, _ := url.ParseQuery(text) // A request's query is read as leniently.
		fuzzcap.Run(t, func() {
			q, err := parseQuery(values)
			if err != nil {
				require.ErrorContains(t, err, "window")
				return
			}
			_, err = json.Marshal(w.frame(q, Options{}, noon))
			require.NoError(t, err)
		})
	})
}
