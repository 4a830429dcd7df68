// Package integration tests Stadion across its services, as a user would meet it. `make test` runs it.
package integration

import (
	"testing"

	"stadion.dev/stadion/integration/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
