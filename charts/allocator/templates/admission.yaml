# The allocator presents a policy's Secret to the policy's endpoints, so only who may read that Secret may say where.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "stadion.namedMetadata" (list . "stadion-policy-secrets" "") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- /* Kubernetes stores this field whole, so a default that is left out shows as drift. */}}
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [multicluster.agones.dev]
        apiVersions: ["*"]
        resources: [gameserverallocationpolicies]
        operations: [CREATE, UPDATE]
        scope: "*"
  matchConditions:
    - name: presents-a-secret
      expression: >-
        object.?spec.?connectionInfo.?secretName.orValue('') != '' && has(object.spec.connectionInfo.allocationEndpoints)
    - name: changes-the-connection
      expression: >-
        oldObject == null || oldObject.?spec.?connectionInfo != object.?spec.?connectionInfo
  validations:
    - expression: >-
        authorizer.group('').resource('secrets').namespace(request.namespace).name(object.spec.connectionInfo.secretName).check('get').allowed()
      message: "spec.connectionInfo.secretName: you may not get this Secret, so you may not have the allocator present it"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "stadion.namedMetadata" (list . "stadion-policy-secrets" "") }}
spec:
  policyName: stadion-policy-secrets
  validationActions: [Deny]
