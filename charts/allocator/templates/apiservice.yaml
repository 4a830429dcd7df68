{{- if .Values.apiService.enabled }}
# There is no caBundle: the allocator writes its own.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
{{ include "stadion.namedMetadata" (list . "v1.allocation.agones.dev" "") }}
spec:
  group: allocation.agones.dev
  version: v1
  groupPriorityMinimum: 1000
  versionPriority: 15
  service:
    name: {{ include "stadion.name" . }}
    namespace: {{ .Release.Namespace | quote }}
    port: 443
{{- end }}
