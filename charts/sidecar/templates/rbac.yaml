# Stadion's sidecar has no Kubernetes rights. This role is for manifests that bind to it, and for Agones' sidecars in
# matches that were running at a takeover, which is why an uninstall keeps it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  # Like the CRDs it has none of Stadion's labels, by which an install without Helm is removed.
  name: agones-sdk
  annotations:
    helm.sh/resource-policy: keep
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [agones.dev]
    resources: [gameservers]
    verbs: [list, watch, patch]
