# One object of each sort that a takeover meets, labelled as Agones labels its own. The test adds the CRDs.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: agones-system}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: sh.helm.release.v1.agones.v1, namespace: agones-system, labels: {owner: helm, name: agones}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: agones-controller
      namespace: agones-system
      labels: &labels {app: agones, release: agones, heritage: Helm}
      annotations: &release {meta.helm.sh/release-name: agones, meta.helm.sh/release-namespace: agones-system}
    spec:
      replicas: 0
      selector: {matchLabels: *labels}
      template: {metadata: {labels: *labels}, spec: {containers: [{name: controller, image: controller}]}}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: agones-validation-webhook, labels: *labels, annotations: *release}
  - apiVersion: v1
    kind: Service
    metadata:
      name: agones-allocator
      namespace: agones-system
      labels: {<<: *labels, component: allocator}
      annotations: *release
    spec: {selector: {role: earlier}, ports: [{port: 443}]}
  - apiVersion: v1
    kind: Secret
    metadata: {name: allocator-tls, namespace: agones-system, labels: *labels, annotations: *release}
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: agones-sdk, namespace: default, labels: *labels, annotations: *release}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: "agones-controller:system:auth-delegator"}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
