Resources:
  BlueprintRole:
    Type: AWS::IAM::Role
    Properties:
      <<: &function
        AssumeRolePolicyDocument:
          Version: "2012-10-17"
          Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
        ManagedPolicyArns: !If
          - InVpc
          - - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole
          - []
      Policies:
        - PolicyName: tender
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: &log [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt BlueprintLogGroup.Arn
              - Effect: Allow
                Action: &consume [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt BlueprintQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt BlueprintQueue.Arn, !GetAtt DelayQueue.Arn]
              - &readHubs
                Effect: Allow
                Action: ssm:GetParametersByPath
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter${self:custom.parameters}/hubs
              - &writeJournal
                Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${JournalBucket.Arn}/journal/*

  ClusterRole:
    Type: AWS::IAM::Role
    Properties:
      <<: *function
      Policies:
        - PolicyName: tender
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: *log
                Resource: !GetAtt ClusterLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: !GetAtt ClusterQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt ClusterQueue.Arn, !GetAtt DelayQueue.Arn]
              - *readHubs
              - *writeJournal
              - &findTargets
                Effect: Allow
                Action: eks:DescribeCluster
                Resource: !Sub arn:${AWS::Partition}:eks:*:${AWS::AccountId}:cluster/*

  HealRole:
    Type: AWS::IAM::Role
    Properties:
      <<: *function
      Policies:
        - PolicyName: tender
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: *log
                Resource: !GetAtt HealLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: !GetAtt HealQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt HealQueue.Arn, !GetAtt DelayQueue.Arn]
              - *readHubs
              - *writeJournal
              - *findTargets

  TimerRole:
    Type: AWS::IAM::Role
    Properties:
      <<: *function
      Policies:
        - PolicyName: tender
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: *log
                Resource: !GetAtt TimerLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: !GetAtt DelayQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt BlueprintQueue.Arn, !GetAtt ClusterQueue.Arn, !GetAtt HealQueue.Arn, !GetAtt DelayQueue.Arn]

  SweepRole:
    Type: AWS::IAM::Role
    Properties:
      <<: *function
      Policies:
        - PolicyName: tender
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: *log
                Resource: !GetAtt SweepLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: [!GetAtt SweepQueue.Arn, !GetAtt HeartbeatQueue.Arn]
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt BlueprintQueue.Arn, !GetAtt ClusterQueue.Arn, !GetAtt HealQueue.Arn, !GetAtt SweepQueue.Arn]
              - *readHubs
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter${self:custom.parameters}/webhook
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${JournalBucket.Arn}/heartbeats/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt JournalBucket.Arn
                Condition: { StringEquals: { s3:prefix: heartbeats/ } }

  WatcherPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets a hub's watcher send keys and heartbeats, and nothing else
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: [!GetAtt BlueprintQueue.Arn, !GetAtt ClusterQueue.Arn, !GetAtt HealQueue.Arn, !GetAtt HeartbeatQueue.Arn]

  TargetWatcherPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets a watcher in a target cluster send the keys of clusters, and nothing else
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt ClusterQueue.Arn

Outputs:
  TargetWatcherPolicy:
    Description: Attach it to the identity of a watcher in a target cluster
    Value: !Ref TargetWatcherPolicy
  WatcherPolicy:
    Description: Attach it to the identity of each hub's watcher
    Value: !Ref WatcherPolicy
  HubRoles:
    Description: The roles that need an access entry on each EKS hub
    Value: !Sub ${BlueprintRole.Arn} ${ClusterRole.Arn} ${HealRole.Arn} ${SweepRole.Arn}
