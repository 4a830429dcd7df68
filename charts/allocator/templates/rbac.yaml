{{ include "stadion.account" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "stadion.clusterMetadata" . }}
rules:
  {{- include "stadion.clusterRules" . | nindent 2 }}
  - apiGroups: [multicluster.agones.dev]
    resources: [gameserverallocationpolicies]
    verbs: [get, list, watch]
  - apiGroups: [multicluster.agones.dev]
    resources: [gameserverallocationpolicies/status]
    verbs: [update, patch]
  # A policy names the Secret, in its own namespace, that holds the identity for a remote cluster.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.allocation.agones.dev]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "stadion.metadata" . }}
rules:
  {{- include "stadion.namespaceRules" (list . "health") | nindent 2 }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [allocator-tls, allocator-tls-ca, allocator-client-ca, stadion-redis]
    verbs: [get, list, watch, update, patch]
---
# The aggregated API trusts only the API server's proxy, whose CA is published there.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "stadion.namedMetadata" (list . "stadion-allocator-authentication" "kube-system") }}
{{ include "stadion.grant" (list . "Role" "extension-apiserver-authentication-reader") }}
{{- range .Values.clientNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "stadion.namedMetadata" (list $ "stadion-allocator-client" .) }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [allocator-client.default]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "stadion.namedMetadata" (list $ "stadion-allocator-client" .) }}
{{ include "stadion.grant" (list $ "Role" "stadion-allocator-client") }}
{{- end }}
