package peers

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const servicePrefix = "service:"

// Flag says where a service's replicas are: `host:port,host:port`, or `service:NAME` for the endpoints of a Service in
// the install namespace. The zero value has no replicas.
type Flag struct {
	service   string
	addresses []string
}

// InService is the flag `service:name`, for use as a default.
func InService(name string) Flag { return Flag{service: name} }

// IsZero reports whether the flag is empty.
func (f Flag) IsZero() bool { return f.service == "" && len(f.addresses) == 0 }

// Set implements flag.Value.
func (f *Flag) Set(value string) error {
	if name, ok := strings.CutPrefix(strings.TrimSpace(value), servicePrefix); ok {
		if faults := validation.IsDNS1035Label(name); len(faults) > 0 {
			return fmt.Errorf("%q is not the name of a Service: %s", name, faults[0])
		}
		*f = InService(name)
		return nil
	}
	var addresses []string
	for address := range strings.SplitSeq(value, ",") {
		if address = strings.TrimSpace(address); address == "" {
			continue
		}
		host, port, _ := net.SplitHostPort(address)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || !isHost(host) || host+":" == servicePrefix {
			return fmt.Errorf("%q is neither host:port nor service:NAME", address)
		}
		addresses = append(addresses, address)
	}
	slices.Sort(addresses)
	*f = Flag{addresses: slices.Compact(addresses)}
	return nil
}

// isHost reports whether text is a DNS name or an IP address.
func isHost(text string) bool {
	return net.ParseIP(text) != nil || len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(text, ".")))) == 0
}

func (f *Flag) String() string {
	if f.service != "" {
		return servicePrefix + f.service
	}
	return strings.Join(f.addresses, ",")
}

// Type names the value in a program's help.
func (*Flag) Type() string { return "peers" }
