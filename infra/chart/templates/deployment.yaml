{{- include "tender.check" . }}
{{- $run := eq .Values.mode "run" }}
{{- $journal := .Values.run.journal }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tender
  namespace: {{ .Release.Namespace }}
  labels: { {{ include "tender.labels" . }} }
spec:
  replicas: {{ .Values.replicas }}
  {{- if or .Values.hostNetwork (and $run $journal.claim) }}
  # Two pods cannot share the node's port, nor most volumes.
  strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } }
  {{- end }}
  selector:
    matchLabels: { {{ include "tender.labels" . }} }
  template:
    metadata:
      labels: { {{ include "tender.labels" . }} }
    spec:
      serviceAccountName: {{ include "tender.serviceAccount" . }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      # The node's resolver: the cluster's own needs the CNI.
      dnsPolicy: Default
      {{- end }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      tolerations: {{ toJson .Values.tolerations }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: tender
          image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          args:
            - {{ $run | ternary "run" "watch" }}
            {{- if eq .Values.mode "target" }}
            - {{ printf "--cluster=%s" .Values.watch.cluster | quote }}
            {{- end }}
            - --listen={{ .Values.hostNetwork | ternary "[$(POD_IP)]" "" }}:{{ .Values.port }}
            {{- if $run }}
            - --lease
            - --sweep-interval={{ .Values.run.sweepInterval }}
            - --max-forced={{ .Values.run.maxForced }}
            - {{ printf "--allow-fetch=%s" (join "," .Values.run.allowFetch) | quote }}
            - {{ printf "--allow-proxy=%s" (join "," .Values.run.allowProxy) | quote }}
            - --journal-size={{ $journal.sizeMiB }}
            - --webhook-format={{ .Values.run.webhook.format }}
            {{- end }}
          env:
            - { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
            - { name: TENDER_HUB, value: {{ .Values.hub | default "hub" | quote }} }
            - { name: TENDER_LOG_LEVEL, value: {{ quote .Values.logLevel }} }
            {{- if $run }}
            - { name: TENDER_JOURNAL, value: {{ empty $journal.bucket | ternary "/journal" (printf "s3://%s" $journal.bucket) | quote }} }
            {{- with .Values.run.webhook.secret }}
            - { name: TENDER_WEBHOOK_URL, valueFrom: { secretKeyRef: { name: {{ quote . }}, key: url } } }
            {{- end }}
            {{- else }}
            - { name: TENDER_QUEUE_PREFIX, value: {{ quote .Values.watch.queuePrefix }} }
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          envFrom: {{ toJson .Values.envFrom }}
          ports:
            - { name: metrics, containerPort: {{ .Values.port }} }
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          {{- if $run }}
          volumeMounts:
            - { name: journal, mountPath: /journal }
      volumes:
        - name: journal
          {{- if $journal.claim }}
          persistentVolumeClaim: { claimName: {{ quote $journal.claim }} }
          {{- else }}
          emptyDir: { sizeLimit: {{ add $journal.sizeMiB 64 }}Mi }
          {{- end }}
          {{- end }}
