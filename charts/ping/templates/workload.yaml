{{- define "ping.container" -}}
args:
  - {{ printf "--http-response=%s" .Values.httpResponse | quote }}
  - --udp-rate-limit={{ .Values.udpRateLimit }}
ports:
  - {name: http, containerPort: 8080, protocol: TCP}
  - {name: udp, containerPort: 8080, protocol: UDP}
livenessProbe:
  httpGet: {path: /live, port: http}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /live, port: http}
  periodSeconds: 3
  timeoutSeconds: 3
lifecycle:
  # Load balancers take a moment to stop sending to a Pod that is leaving.
  preStop:
    sleep: {seconds: 5}
{{- end -}}
{{- $pod := dict "automountServiceAccountToken" false "enableServiceLinks" false -}}
{{- $container := include "ping.container" . | fromYaml -}}
{{ include "stadion.workload" (dict "root" . "labels" (dict "agones.dev/role" "ping") "pod" $pod "container" $container) }}
{{- range $protocol, $name := dict "TCP" "http" "UDP" "udp" }}
{{- $settings := get $.Values $name }}
{{- if $settings.enabled }}
---
{{ include "stadion.publicService" (list $ (printf "agones-ping-%s-service" $name) $settings $name $protocol 8080) }}
{{- end }}
{{- end }}
