{{ include "stadion.account" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "stadion.clusterMetadata" . }}
rules:
  {{- include "stadion.clusterRules" . | nindent 2 }}
  - apiGroups: [agones.dev]
    resources: [fleets]
    verbs: [list, watch, patch]
  - apiGroups: [agones.dev]
    resources: [gameserversets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [agones.dev]
    resources: [fleets/status, gameserversets/status]
    verbs: [update]
  - apiGroups: [agones.dev]
    resources: [fleets/finalizers, gameserversets/finalizers]
    verbs: [update]
  # Only health changes or deletes a GameServer.
  - apiGroups: [agones.dev]
    resources: [gameservers]
    verbs: [get, list, watch, create]
  - apiGroups: [autoscaling.agones.dev]
    resources: [fleetautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list, create, update, delete]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "stadion.metadata" . }}
rules:
  {{- include "stadion.namespaceRules" (list . "health") | nindent 2 }}
