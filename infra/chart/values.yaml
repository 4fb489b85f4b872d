# run: all of Tender, on this hub. watch: the watcher alone, feeding a deployment on AWS.
# target: a watcher of one target cluster's workloads, feeding the same.
mode: run

# This hub's name in logs, notifications and the journal. With mode: watch or target, the name given to `tender hub add`.
hub: ""

image:
  # Build it from infra/Dockerfile.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullSecrets: []

# With mode: run, one is active and the others wait for its Lease.
replicas: 1
logLevel: info

run:
  sweepInterval: 1m
  maxForced: 2
  # Private addresses, CIDR ranges or names that manifests may be fetched from.
  allowFetch: []
  # The proxies that a target's kubeconfig may name in proxy-url.
  allowProxy: []
  journal:
    sizeMiB: 256
    # A PersistentVolumeClaim. Without one, the journal ends with its pod.
    claim: ""
    # Or an S3 bucket's name.
    bucket: ""
  webhook:
    # A Secret beside this release, with the webhook's address in the key `url`.
    secret: ""
    # slack or json
    format: slack

watch:
  # The stack's QueuePrefix output.
  queuePrefix: ""
  # With mode: target, this cluster's TargetCluster on the hub, as NAMESPACE/NAME.
  cluster: ""
  # Makes the token that `tender hub add` stores. Not needed on EKS, where the functions use IAM.
  functionsToken: true

# False leaves the CRDs and tender-system to `tender install`.
installCRDs: true

rbac:
  # Further rules for the reconcilers: to read what `waitFor` names, or to apply manifests to the hub itself.
  extraRules: []

serviceAccount:
  # Such as eks.amazonaws.com/role-arn.
  annotations: {}

env: []
envFrom: []

# For a hub that has no CNI yet: hostNetwork: true, and tolerations: [{operator: Exists}].
hostNetwork: false
tolerations: []
nodeSelector: {}
affinity: {}
priorityClassName: ""

# Of the probes and /metrics.
port: 9464

# For the Prometheus Operator: a PodMonitor, and the alert rules.
monitoring:
  enabled: false
  labels: {}

resources:
  requests: { cpu: 100m, memory: 256Mi }
  limits: { memory: 1Gi }
