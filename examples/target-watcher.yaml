# For Tender on AWS: each cluster tells the queue of its own workloads, so that a pod that breaks is noticed at once.
apiVersion: tender.dev/v1alpha1
kind: Blueprint
metadata: {name: target-watcher}
spec:
  clusterSelector: {matchLabels: {tier: tenant}}
  addons:
    - name: tender-watch
      chart:
        # Wherever you have pushed infra/chart.
        repo: oci://registry.example.org/charts
        name: tender
        version: 0.1.0
        values:
          mode: target
          hub: eu-1
          image: {repository: registry.example.org/tender}
          watch:
            queuePrefix: https://sqs.us-east-1.amazonaws.com/123456789012/tender-prod
            cluster: $(cluster.namespace)/$(cluster.name)
          # A role with the stack's TargetWatcherPolicy.
          serviceAccount:
            annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::123456789012:role/tender-target-watcher"}
