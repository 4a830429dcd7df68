{{/* Not empty when the chart runs its own Redis. */}}
{{- define "allocator.bundlesRedis" -}}
{{- if and .Values.redis.bundled (not .Values.redis.addresses) }}true{{ end -}}
{{- end }}

{{/* The names in the certificate that matchmakers see, as JSON. */}}
{{- define "allocator.hosts" -}}
{{- $name := .Values.service.name -}}
{{- $qualified := printf "%s.%s" $name .Release.Namespace -}}
{{- $address := compact (list .Values.service.spec.loadBalancerIP) -}}
{{- concat (list $name $qualified (printf "%s.svc" $qualified)) $address .Values.tls.hosts | uniq | toJson -}}
{{- end }}

{{- define "allocator.args" -}}
- --tls={{ .Values.tls.mode }}
- --tls-hosts={{ include "allocator.hosts" . | fromJsonArray | join "," }}
- --client-namespaces={{ join "," .Values.clientNamespaces }}
- --aggregated-api={{ .Values.apiService.enabled }}
- --unallocated-status-code={{ .Values.unallocatedStatusCode }}
- --remote-timeout={{ .Values.multiCluster.timeout }}
- --remote-total-timeout={{ .Values.multiCluster.totalTimeout }}
{{- with .Values.redis }}
{{- if include "allocator.bundlesRedis" $ }}
- --redis=stadion-redis.{{ $.Release.Namespace }}.svc:6379
- --redis-password-secret={{ .passwordSecret }}
{{- else if .addresses }}
- --redis={{ join "," .addresses }}
- --redis-mode={{ .mode }}
- --redis-tls={{ .tls }}
{{- range $flag, $value := dict "password-secret" .passwordSecret "username" .username "sentinel-master" .sentinelMaster "ca-secret" .caSecret }}
{{- with $value }}
- {{ printf "--redis-%s=%s" $flag . | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
