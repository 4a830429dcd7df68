// Package integration tests Stadion across its services, as a user would meet it. `make test` runs it.
package integration

import (
	"log"
	"testing"

	"stadion.dev/stadion/integration/testenv"
)

func TestMain(m *testing.M) {
	granted, err := grantedRights()
	if err != nil {
		log.Fatal(err)
	}
	testenv.Main(m, newRightsAuditor(granted), secretsAuditor{})
}
