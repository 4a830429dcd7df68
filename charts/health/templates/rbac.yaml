{{ include "stadion.account" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "stadion.clusterMetadata" . }}
rules:
  {{- include "stadion.clusterRules" . | nindent 2 }}
  - apiGroups: [agones.dev]
    resources: [gameservers]
    verbs: [get, list, watch, update, patch, delete]
  - apiGroups: [agones.dev]
    resources: [gameservers/finalizers]
    verbs: [update]
  - apiGroups: [agones.dev]
    resources: [fleets, gameserversets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [nodes, serviceaccounts]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "stadion.metadata" . }}
rules:
  {{- include "stadion.namespaceRules" (list .) | nindent 2 }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [stadion-sidecar]
    verbs: [list, watch]
