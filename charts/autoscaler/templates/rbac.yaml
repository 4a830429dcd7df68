{{ include "stadion.account" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "stadion.clusterMetadata" . }}
rules:
  {{- include "stadion.clusterRules" . | nindent 2 }}
  - apiGroups: [autoscaling.agones.dev]
    resources: [fleetautoscalers]
    verbs: [list, watch]
  - apiGroups: [autoscaling.agones.dev]
    resources: [fleetautoscalers/status]
    verbs: [patch]
  - apiGroups: [agones.dev]
    resources: [fleets]
    verbs: [list, watch]
  # To ask whether an autoscaler's author may call the addresses in it.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "stadion.metadata" . }}
rules:
  {{- include "stadion.namespaceRules" (list . "fleet" "allocator") | nindent 2 }}
