{{/*
RBAC cannot limit which Secrets an account creates, and Kubernetes fills one of this type with the token of any account
in its namespace. A service that could make one, and read it, could act as any other.
*/}}
{{- define "stadion.noTokenSecrets" -}}
{{- $name := printf "%s-tokens" (include "stadion.name" .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "stadion.namedMetadata" (list . $name "") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- /* Kubernetes stores this field whole, so a default that is left out shows as drift. */}}
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE], scope: "*"}
  matchConditions:
    - name: from-this-service
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "stadion.name" . }}'
  validations:
    - expression: object.?type.orValue('') != 'kubernetes.io/service-account-token'
      message: Stadion's services may not ask for an account's token
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "stadion.namedMetadata" (list . $name "") }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
