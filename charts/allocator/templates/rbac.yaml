{{ include "stadion.account" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "stadion.clusterMetadata" . }}
rules:
  {{- include "stadion.clusterRules" . | nindent 2 }}
  - apiGroups: [multicluster.agones.dev]
    resources: [gameserverallocationpolicies]
    verbs: [list, watch]
  - apiGroups: [multicluster.agones.dev]
    resources: [gameserverallocationpolicies/status]
    verbs: [patch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.allocation.agones.dev]
    verbs: [get, list, watch, update]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- with .Values.multiCluster.secretNames }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ toJson . }}
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "stadion.metadata" . }}
rules:
  {{- include "stadion.namespaceRules" (list . "health") | nindent 2 }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [allocator-tls, allocator-tls-ca]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [allocator-client-ca]
    verbs: [get, list, watch, patch]
  {{- with compact (list .Values.redis.passwordSecret .Values.redis.caSecret) }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ toJson . }}
    verbs: [get]
  {{- end }}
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
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "stadion.namedMetadata" (list $ "stadion-allocator-client" .) }}
{{ include "stadion.grant" (list $ "Role" "stadion-allocator-client") }}
{{- end }}
---
# A policy names the Secret, in its own namespace, that holds the identity for a remote cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "stadion.namedMetadata" (list $ "stadion-allocator-secrets" "") }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
{{- range .Values.multiCluster.secretNamespaces }}
{{- $everywhere := eq . "*" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "ClusterRoleBinding" "RoleBinding" $everywhere }}
{{ include "stadion.namedMetadata" (list $ "stadion-allocator-secrets" (ternary "" . $everywhere)) }}
{{ include "stadion.grant" (list $ "ClusterRole" "stadion-allocator-secrets") }}
{{- end }}
