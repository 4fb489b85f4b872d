service: tender
frameworkVersion: "4"
configValidationMode: error

# The settings. Override them for a stage here, or with --param. docs/deploying.md says what each does.
params:
  default:
    alarmEmail: ""
    allowFetch: ""
    allowProxy: ""
    journalDays: 30
    logLevel: info
    maxForced: 2
    sweepSchedule: rate(1 minute)
    webhookFormat: slack

custom:
  prefix: tender-${sls:stage}
  parameters: /tender/${sls:stage}
  metrics: Tender/${sls:stage}
  queuePrefix: !Sub https://sqs.${AWS::Region}.${AWS::URLSuffix}/${AWS::AccountId}/${self:custom.prefix}

provider:
  name: aws
  runtime: nodejs24.x
  architecture: arm64
  memorySize: 512
  timeout: 120
  logRetentionInDays: 30
  versionFunctions: false
  environment:
    TENDER_QUEUE_PREFIX: ${self:custom.queuePrefix}
    TENDER_PARAMETERS: ${self:custom.parameters}
    TENDER_METRICS_NAMESPACE: ${self:custom.metrics}
    TENDER_BUCKET: !Ref JournalBucket
    TENDER_ALLOW_FETCH: ${param:allowFetch}
    TENDER_ALLOW_PROXY: ${param:allowProxy}
    TENDER_LOG_LEVEL: ${param:logLevel}
    TENDER_MAX_FORCED: ${param:maxForced}
    TENDER_WEBHOOK_FORMAT: ${param:webhookFormat}

package:
  individually: true

# A timer goes from a reconciler through the delay queue and back, which Lambda would take for a runaway loop.
# So recursion is allowed, and bounded by the timers' least delay and by maximumConcurrency.
functions:
  blueprint:
    description: Assigns revisions to clusters and sums the fleet up
    handler: index.handler
    package: { artifact: dist/functions/blueprint.zip }
    role: !Sub ${BlueprintRole.Arn}
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt BlueprintQueue.Arn
          batchSize: 10
          maximumConcurrency: 10
          functionResponseType: ReportBatchItemFailures
  cluster:
    description: Writes one cluster's releases and status
    handler: index.handler
    package: { artifact: dist/functions/cluster.zip }
    role: !Sub ${ClusterRole.Arn}
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt ClusterQueue.Arn
          batchSize: 10
          maximumConcurrency: 20
          functionResponseType: ReportBatchItemFailures
  heal:
    description: Diagnoses one HelmRelease, and frees it
    handler: index.handler
    package: { artifact: dist/functions/heal.zip }
    role: !Sub ${HealRole.Arn}
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt HealQueue.Arn
          batchSize: 10
          maximumConcurrency: 20
          functionResponseType: ReportBatchItemFailures
  timer:
    description: Moves timers that are due to their queues
    handler: index.handler
    package: { artifact: dist/functions/timer.zip }
    role: !Sub ${TimerRole.Arn}
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt DelayQueue.Arn
          batchSize: 10
          maximumConcurrency: 10
          functionResponseType: ReportBatchItemFailures
  sweep:
    description: Queues every key again, counts, and notifies
    handler: index.handler
    package: { artifact: dist/functions/sweep.zip }
    role: !Sub ${SweepRole.Arn}
    recursiveLoop: Allow
    events:
      - schedule: ${param:sweepSchedule}
      - sqs:
          arn: !GetAtt SweepQueue.Arn
          batchSize: 2
          maximumConcurrency: 20
          functionResponseType: ReportBatchItemFailures
      - sqs:
          arn: !GetAtt HeartbeatQueue.Arn
          batchSize: 10
          maximumConcurrency: 2
          functionResponseType: ReportBatchItemFailures

resources:
  - ${file(infra/aws/queues.yml)}
  - ${file(infra/aws/journal.yml)}
  - ${file(infra/aws/roles.yml)}
  - ${file(infra/aws/vpc.yml)}
  - ${file(infra/aws/alarms.yml)}
