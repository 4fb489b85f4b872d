{{/* Names are fixed: a hub has one Tender. */}}
{{- define "tender.labels" -}}
app.kubernetes.io/name: tender
{{- end }}

{{- define "tender.serviceAccount" -}}
{{ eq .Values.mode "run" | ternary "tender" "tender-watcher" }}
{{- end }}

{{- define "tender.check" -}}
{{- if not (has .Values.mode (list "run" "watch" "target")) }}{{ fail "mode must be run, watch or target" }}{{ end }}
{{- if not .Values.image.repository }}{{ fail "set image.repository to an image built from infra/Dockerfile" }}{{ end }}
{{- if and (eq .Values.mode "watch") (not (and .Values.hub .Values.watch.queuePrefix)) }}
{{- fail "mode: watch needs hub and watch.queuePrefix" }}
{{- end }}
{{- if and (eq .Values.mode "target") (not (and .Values.hub .Values.watch.queuePrefix .Values.watch.cluster)) }}
{{- fail "mode: target needs hub, watch.queuePrefix and watch.cluster" }}
{{- end }}
{{- end }}
