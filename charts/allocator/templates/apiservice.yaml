{{- if .Values.apiService.enabled }}
# There is no caBundle: the allocator writes its own.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.allocation.agones.dev
  labels: {{- include "stadion.labels" . | nindent 4 }}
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
