{{- define "pod" }}
metadata:
  labels:
    app: {{ .Values.app | default .Release.Name }}
spec:
  {{- with .Values.pod }}{{ toYaml . | nindent 2 }}{{ end }}
  {{- with .Values.initImage }}
  initContainers:
    - {name: init, image: {{ quote . }}}
  {{- end }}
  containers:
    - name: main
      image: {{ quote .Values.image }}
      {{- if not .Values.unprobed }}
      readinessProbe: {tcpSocket: {port: 8080}}
      {{- end }}
      {{- with .Values.envSecret }}
      envFrom:
        - secretRef: {name: {{ quote . }}}
      {{- end }}
{{- end }}
{{- if .Values.needsTls }}{{ .Values.tls.issuer.name }}{{ end }}
{{- if .Values.kind }}
apiVersion: apps/v1
kind: {{ .Values.kind }}
metadata:
  name: {{ .Release.Name }}
spec:
  {{- with .Values.workload }}{{ toYaml . | nindent 2 }}{{ end }}
  selector:
    matchLabels:
      app: {{ .Values.app | default .Release.Name }}
  template: {{ include "pod" . | trim | nindent 4 }}
{{- end }}
