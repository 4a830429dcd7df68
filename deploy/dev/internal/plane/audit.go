package plane

import "stadion.dev/stadion/internal/devenv"

// auditPolicy records what the services ask of the API server, and the content of their Events.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Request
    userGroups: ["system:serviceaccounts:` + devenv.Namespace + `"]
    resources: [{group: "", resources: [events]}, {group: events.k8s.io, resources: [events]}]
  - level: Metadata
    userGroups: ["system:serviceaccounts:` + devenv.Namespace + `"]
`

// enableAudit writes the policy, and returns the API server's flags for it.
func enableAudit(dir devenv.Dir) ([]string, error) {
	policy := dir.State("audit-policy.yaml")
	// The size, in megabytes, is that at which the log would be continued in another file.
	flags := []string{"--audit-policy-file=" + policy, "--audit-log-path=" + dir.AuditLog(), "--audit-log-maxsize=2000"}
	return flags, devenv.WriteFile(policy, []byte(auditPolicy))
}
