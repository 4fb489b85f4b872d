{{- /* A hub can be a target too. */}}
{{- $role := eq .Values.mode "target" | ternary "tender-target-watcher" "tender-watcher" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "tender.serviceAccount" . }}
  namespace: {{ .Release.Namespace }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
rules:
  - { apiGroups: [apps], resources: [deployments, daemonsets, statefulsets], verbs: [list, watch] }
  - { apiGroups: [batch], resources: [jobs], verbs: [list, watch] }
  {{- if ne .Values.mode "target" }}
  - { apiGroups: [tender.dev], resources: [blueprints, targetclusters, addons, healpolicies], verbs: [list, watch] }
  - { apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [list, watch] }
  - { apiGroups: [source.toolkit.fluxcd.io], resources: [helmcharts, helmrepositories, ocirepositories, gitrepositories], verbs: [list, watch] }
  - { apiGroups: [kustomize.toolkit.fluxcd.io], resources: [kustomizations], verbs: [list, watch] }
  - { apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [list, watch] }
  - { apiGroups: [""], resources: [namespaces], verbs: [list, watch] }
  # To notice when Flux or Cluster API is installed.
  - { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch] }
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }} }
subjects:
  - { kind: ServiceAccount, name: {{ include "tender.serviceAccount" . }}, namespace: {{ .Release.Namespace }} }
