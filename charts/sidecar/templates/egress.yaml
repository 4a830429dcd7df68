{{- range .Values.egress.namespaces }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "stadion.namedMetadata" (list $ "stadion-sidecar" .) }}
spec:
  podSelector:
    matchLabels: {agones.dev/role: gameserver}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 9000, protocol: TCP}]
      to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ $.Release.Namespace | quote }}}
          podSelector:
            matchLabels: {app.kubernetes.io/name: stadion-health}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
      to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
{{- end }}
