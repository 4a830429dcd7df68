apiVersion: v2
name: crds
description: Stadion's custom resource definitions. Uninstalling keeps them.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
