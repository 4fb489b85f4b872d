{{- /* Not in crds/, which Helm never upgrades. The annotation keeps them through an uninstall. */}}
{{- if and .Values.installCRDs (ne .Values.mode "target") }}
{{- range .Files.Get "files/installation.json" | fromJsonArray }}
{{- /* Helm makes the release's own namespace, and never deletes it. */}}
{{- if hasPrefix "ValidatingAdmissionPolicy" .kind }}
{{- /* The guard goes with Tender. */}}
{{- if semverCompare ">=1.30-0" $.Capabilities.KubeVersion.Version }}
---
{{ toYaml . }}
{{- end }}
{{- else if not (and (eq .kind "Namespace") (eq .metadata.name $.Release.Namespace)) }}
---
{{ merge . (dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
