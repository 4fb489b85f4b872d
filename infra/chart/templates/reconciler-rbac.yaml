{{- if ne .Values.mode "target" }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" "tender" "namespace" .Release.Namespace) }}
{{- if eq .Values.mode "watch" }}
{{- $account := dict "kind" "ServiceAccount" "name" "tender-functions" "namespace" "tender-system" }}
{{- $subjects = list $account (dict "apiGroup" "rbac.authorization.k8s.io" "kind" "Group" "name" "tender:functions") }}
apiVersion: v1
kind: ServiceAccount
metadata: { name: tender-functions, namespace: tender-system }
{{- if .Values.watch.functionsToken }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: tender-functions
  namespace: tender-system
  annotations: { kubernetes.io/service-account.name: tender-functions }
{{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-reconciler
rules:
  - { apiGroups: [tender.dev], resources: [blueprints], verbs: [get, list, patch] }
  - { apiGroups: [tender.dev], resources: [targetclusters, addons], verbs: [get, list, create, patch, delete] }
  - { apiGroups: [tender.dev], resources: [blueprints/status, targetclusters/status, addons/status], verbs: [patch] }
  - { apiGroups: [tender.dev], resources: [healpolicies], verbs: [list] }
  - { apiGroups: [apps], resources: [controllerrevisions], verbs: [get, list, create, patch, update, delete] }
  - { apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [get, list, create, patch, delete] }
  - { apiGroups: [kustomize.toolkit.fluxcd.io], resources: [kustomizations], verbs: [get, list, create, patch, delete] }
  - { apiGroups: [source.toolkit.fluxcd.io], resources: [helmcharts, helmrepositories, gitrepositories, ocirepositories], verbs: [get, list, create, patch, delete] }
  - { apiGroups: [source.toolkit.fluxcd.io], resources: [buckets, externalartifacts], verbs: [get, patch] }
  - { apiGroups: [""], resources: [events], verbs: [get, list, create] }
  # Kubeconfigs, the Secrets that addons get, and whether what valuesFrom names is there.
  - { apiGroups: [""], resources: [secrets, configmaps], verbs: [get] }
  - { apiGroups: [""], resources: [namespaces], verbs: [get, list] }
  - { apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [get, list] }
  - { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get] }
  # The health of the hub's own addons.
  - { apiGroups: [apps], resources: [deployments, daemonsets, statefulsets], verbs: [get, list] }
  - { apiGroups: [apps], resources: [replicasets], verbs: [list] }
  - { apiGroups: [batch], resources: [jobs], verbs: [get, list] }
  - { apiGroups: [""], resources: [pods], verbs: [get, list] }
  - { apiGroups: [""], resources: [nodes], verbs: [list] }
  - { apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get] }
  - { apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get] }
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list] }
  - { apiGroups: [""], resources: [services], verbs: [get, list] }
  - { apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [get] }
  - { apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [get] }
  # The charts that Flux has fetched, to see whether they have hooks.
  - { apiGroups: [""], resources: [services/proxy], resourceNames: ["source-controller:80", "source-watcher:80"], verbs: [get] }
  {{- if eq .Values.mode "run" }}
  - { apiGroups: [apps], resources: [controllerrevisions], verbs: [watch] }
  # Their metadata alone, to notice a changed kubeconfig or a rotated Secret at once.
  - { apiGroups: [""], resources: [secrets], verbs: [list, watch] }
  {{- end }}
  {{- range .Values.rbac.extraRules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tender-reconciler
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tender-reconciler }
subjects: {{ toJson $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: tender-reconciler, namespace: tender-system }
rules:
  # These are created by an apply, whose name the API server knows.
  - { apiGroups: [""], resources: [configmaps], resourceNames: [tender-heal-slots, tender-alerts], verbs: [create, patch] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [tender, tender-presence], verbs: [get, create, patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: tender-reconciler, namespace: tender-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: tender-reconciler }
subjects: {{ toJson $subjects }}
{{- end }}
