# A whole platform: a CNI by Kubernetes version, certificates, load balancers, ingress, monitoring and policies.
# Beside each TargetCluster it needs the Secrets NAME-kubeconfig and dns-token, and the GitRepository `policies`.
apiVersion: tender.dev/v1alpha1
kind: Blueprint
metadata: {name: platform}
spec:
  clusterSelector: {matchLabels: {tier: tenant}}
  variables:
    podCidr: 10.244.0.0/16
    email: platform@example.org
  defaults:
    timeout: 10m
  rollout:
    stages:
      - {name: canary, clusterSelector: {matchLabels: {ring: canary}}, soak: 1h}
  addons:
    - name: flannel
      namespace: kube-flannel
      namespaceMetadata:
        labels: {pod-security.kubernetes.io/enforce: privileged}
      chart:
        repo: https://flannel-io.github.io/flannel
        name: flannel
        version: v0.27.4
        values: {podCidr: $(vars.podCidr)}
      overlays:
        - {when: {kubernetesVersion: ">=1.33"}, version: v0.28.9}

    - name: cert-manager
      dependsOn: [flannel]
      secrets:
        - {name: dns-token, from: {name: dns-token}}
      chart:
        repo: oci://quay.io/jetstack/charts
        name: cert-manager
        version: v1.19.1
        values: {crds: {enabled: true}}
    - name: issuer
      namespace: cert-manager
      dependsOn: [cert-manager]
      manifest:
        objects:
          - apiVersion: cert-manager.io/v1
            kind: ClusterIssuer
            metadata: {name: letsencrypt}
            spec:
              acme:
                server: https://acme-v02.api.letsencrypt.org/directory
                email: $(vars.email)
                privateKeySecretRef: {name: letsencrypt-account}
                solvers:
                  - dns01: {cloudflare: {apiTokenSecretRef: {name: dns-token, key: token}}}

    - name: metallb
      namespace: metallb-system
      dependsOn: [flannel]
      namespaceMetadata:
        labels: {pod-security.kubernetes.io/enforce: privileged}
      chart:
        repo: https://metallb.github.io/metallb
        name: metallb
        version: 0.15.2
        values: {frrk8s: {enabled: false}}
    - name: address-pool
      namespace: metallb-system
      dependsOn: [metallb]
      manifest:
        objects:
          - apiVersion: metallb.io/v1beta1
            kind: IPAddressPool
            metadata: {name: default}
            spec: {addresses: $(vars.addresses)}
          - apiVersion: metallb.io/v1beta1
            kind: L2Advertisement
            metadata: {name: default}
            spec: {ipAddressPools: [default]}

    - name: ingress-nginx
      dependsOn: [address-pool]
      after: [issuer]
      chart:
        repo: https://kubernetes.github.io/ingress-nginx
        name: ingress-nginx
        version: 4.15.1
        values: {controller: {replicaCount: 2}}

    - name: kube-state-metrics
      namespace: monitoring
      dependsOn: [flannel]
      chart:
        repo: https://prometheus-community.github.io/helm-charts
        name: kube-state-metrics
        version: 8.4.0
    - name: node-exporter
      namespace: node-exporter
      namespaceMetadata:
        labels: {pod-security.kubernetes.io/enforce: privileged}
      chart:
        repo: https://prometheus-community.github.io/helm-charts
        name: prometheus-node-exporter
        version: 4.56.1

    - name: policies
      dependsOn: [flannel]
      kustomize:
        sourceRef: {kind: GitRepository, name: policies}
        path: ./app
---
apiVersion: tender.dev/v1alpha1
kind: TargetCluster
metadata: {name: harvey, labels: {tier: tenant, ring: canary}}
spec:
  kubeConfig: {secretRef: {name: harvey-kubeconfig}}
  variables:
    addresses: [192.0.2.16/28]
