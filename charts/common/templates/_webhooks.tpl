{{/*
One entry of a webhook configuration. Takes (list root action group plural operations), where the action is "default"
or "validate". There is no caBundle: the service writes its own.
*/}}
{{- define "stadion.webhook" -}}
{{- $root := first . -}}
{{- $action := index . 1 -}}
{{- $plural := index . 3 -}}
{{- $accounts := list -}}
{{- range list "health" "fleet" "autoscaler" -}}
{{- $accounts = append $accounts (printf "system:serviceaccount:%s:stadion-%s" $root.Release.Namespace .) -}}
{{- end -}}
- name: {{ $plural }}.{{ $action }}.stadion.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service:
      name: {{ include "stadion.name" $root }}
      namespace: {{ $root.Release.Namespace | quote }}
      path: /{{ $action }}/{{ $plural }}
      port: 443
  rules:
    - apiGroups: [{{ index . 2 }}]
      apiVersions: [v1]
      resources: [{{ $plural }}]
      operations: {{ index . 4 | toJson }}
      scope: Namespaced
  matchConditions:
    # Fleets refill, and deletions finish, while a webhook is down.
    - name: not-from-stadion
      expression: {{ printf "!(request.userInfo.username in %s)" (toJson $accounts) | squote }}
    - name: not-being-deleted
      expression: "oldObject == null || !has(oldObject.metadata.deletionTimestamp)"
{{- end }}

{{/*
The chart's two webhook configurations. Takes (list root group defaulted validated), where the last two map each plural
to its operations.
*/}}
{{- define "stadion.webhooks" -}}
{{- $root := first . -}}
{{- range $kind, $hooks := dict "Mutating" (list "default" (index . 2)) "Validating" (list "validate" (index . 3)) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
{{ include "stadion.clusterMetadata" $root }}
webhooks:
  {{- range $plural, $operations := last $hooks }}
  {{- include "stadion.webhook" (list $root (first $hooks) (index $ 1) $plural $operations) | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}
