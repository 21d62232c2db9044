# The format is described in tests/support/training.py.

- case: the plain JobSet
  finds: []

- case: the longest name
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  finds: []

- case: a name one too long
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  finds:
    - error: name-too-long
      at: JobSet metadata.name
      message: "`aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa` is 1 character too long: the name of a pod, `<name>-node-0-0-xxxxx`, must fit in 63"
      hint: use a name of at most 48 characters

- case: an eleventh pod takes a character
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  job: {parallelism: 11, completions: 11}
  finds:
    - error: name-too-long
      at: JobSet metadata.name
      message: "`aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa` is 1 character too long: the name of a pod, `<name>-node-0-10-xxxxx`, must fit in 63"
      hint: use a name of at most 47 characters

- case: the longest replicated job decides
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  before: [{name: dataset-initializer}]
  finds:
    - error: name-too-long
      at: JobSet metadata.name
      message: "`aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa` is 17 characters too long: the name of a pod, `<name>-dataset-initializer-0-0-xxxxx`, must fit in 63"
      hint: use a name of at most 33 characters

- case: without completions only the host name counts
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  job: {parallelism: null, completions: null}
  finds: []

- case: a host name that is too long
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  job: {parallelism: null, completions: null}
  finds:
    - error: name-too-long
      at: JobSet metadata.name
      message: "`aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa` is 1 character too long: the host name of a pod, `<name>-node-0-0`, must fit in 63"
      hint: use a name of at most 54 characters

- case: a Job name that is too long
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  job: {completionMode: NonIndexed}
  finds:
    - error: name-too-long
      at: JobSet metadata.name
      message: "`aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa` is 1 character too long: the name of a Job, `<name>-node-0`, must fit in 63"
      hint: use a name of at most 56 characters

- case: the name counts twice for a coordinator
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaa}
  spec: {coordinator: {replicatedJob: node}}
  finds:
    - error: name-too-long
      at: JobSet metadata.name
      message: "`aaaaaaaaaaaaaaaaaaaaaaaaaaa` is 1 character too long: the coordinator's address, `<name>-node-0-0.<name>`, must fit in 63"
      hint: "use a name of at most 26 characters, or set a short `network.subdomain`"

- case: a short subdomain wins the room back
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  spec: {coordinator: {replicatedJob: node}, network: {subdomain: s}}
  finds: []

- case: a replicated job that leaves no room
  replicated: {name: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb}
  finds:
    - error: name-too-long
      at: JobSet metadata.name
      message: "no name is short enough: the name of a pod, `<name>-bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb-0-0-xxxxx`, must fit in 63 characters"
      hint: shorten the other parts of it

- case: a dot in the name
  metadata: {name: llama3.2}
  finds:
    - error: jobset-name-invalid
      at: JobSet metadata.name
      message: "`llama3.2` must not hold a dot: host names are built from it, so the JobSet is refused"
      hint: "use `llama3-2`"

- case: a digit first
  metadata: {name: 7b}
  finds:
    - error: jobset-name-invalid
      at: JobSet metadata.name
      message: "`7b` must not start with a digit: host names are built from it, so the JobSet is refused"
      hint: start it with a letter

- case: a bad subdomain, job and group
  spec: {network: {subdomain: a.b}}
  replicated: {name: My_Job, groupName: 1st}
  finds:
    - error: jobset-name-invalid
      at: JobSet spec.network.subdomain
      message: "subdomain `a.b` must hold only lower-case letters, digits and `-`, and start and end with a letter or digit: it names a Service, so the JobSet is refused"
    - error: jobset-name-invalid
      at: JobSet spec.replicatedJobs[0].name
      message: "replicated job `My_Job` must hold only lower-case letters, digits and `-`, or the JobSet is refused"
      hint: "use `my-job`"
    - error: jobset-name-invalid
      at: JobSet spec.replicatedJobs[0].groupName
      message: "group `1st` must start with a letter, so the JobSet is refused"

- case: a replicated job may start with a digit
  replicated: {name: 1st}
  finds: []

- case: no replicated jobs
  spec: {replicatedJobs: null}
  finds:
    - error: jobset-without-pods
      at: JobSet spec.replicatedJobs
      message: the JobSet has no replicated job, so it runs nothing and never ends
      hint: add one

- case: no replicas
  replicated: {replicas: 0}
  finds:
    - error: jobset-without-pods
      at: JobSet spec.replicatedJobs[0].replicas
      message: "`node` has 0 replicas, so no Job is ever created for it"
      hint: use 1 or more

- case: no replicas beside a job that runs
  replicated: {replicas: 0}
  after: [{name: leader}]
  finds:
    - warning: jobset-without-pods
      at: JobSet spec.replicatedJobs[0].replicas
      message: "`node` has 0 replicas, so no Job is ever created for it"
      hint: use 1 or more

- case: no parallelism
  job: {parallelism: 0}
  after: [{name: leader}]
  finds:
    - error: jobset-without-pods
      at: JobSet spec.replicatedJobs[0].template.spec.parallelism
      message: "`node` runs 0 pods at a time, so it never ends"
      hint: use 1 or more

- case: no completions
  job: {completions: 0}
  finds:
    - error: jobset-without-pods
      at: JobSet spec.replicatedJobs[0].template.spec.completions
      message: "`node` has 0 completions, so it succeeds without a pod"
      hint: use 1 or more

- case: more pods than can be counted
  replicated: {replicas: 50000}
  job: {parallelism: 50000, completions: 50000}
  finds:
    - error: jobset-too-many-pods
      at: JobSet spec.replicatedJobs[0].replicas
      message: "`node` has 2,500,000,000 pods; past 2,147,483,647 the JobSet is refused"

- case: completions without parallelism
  job: {parallelism: null, completions: 4}
  finds:
    - warning: pods-take-turns
      at: JobSet spec.replicatedJobs[0].template.spec.completions
      message: "`node` runs its 4 pods 1 at a time, so they cannot train together"
      hint: "set `parallelism: 4`"

- case: parallelism without completions
  job: {parallelism: 4, completions: null}
  finds:
    - error: job-indexing-invalid
      at: JobSet spec.replicatedJobs[0].template.spec.parallelism
      message: "an indexed Job that sets `parallelism` needs `completions` too; Kubernetes refuses the Job"
      hint: "add `completions: 4`"

- case: a TTL on one of two Jobs
  job: {ttlSecondsAfterFinished: 60}
  after: [{name: other}]
  finds:
    - warning: job-ttl-in-jobset
      at: JobSet spec.replicatedJobs[0].template.spec.ttlSecondsAfterFinished
      message: "a finished Job of `node` is deleted, and runs again if the JobSet is still active"
      hint: remove it

- case: a TTL on the only Job
  job: {ttlSecondsAfterFinished: 60}
  finds: []

- case: a label of the Job template
  replicated: {template: {metadata: {labels: {team: a/b}}}}
  finds:
    - error: label-invalid
      at: JobSet spec.replicatedJobs[0].template.metadata.labels.team
      message: "the value `a/b` of label `team` must hold only letters, digits, `-`, `_` and `.`, and start and end with a letter or digit; Kubernetes refuses the Job"
      hint: "`a-b` would be allowed"

- case: the pod's own subdomain is overwritten
  pod: {subdomain: Not_Valid}
  finds: []

- case: a dependency on an earlier job
  before: [{name: fetch}]
  replicated: {dependsOn: [{name: fetch, status: Complete}]}
  finds: []

- case: a dependency on the first job
  after: [{name: fetch}]
  replicated: {dependsOn: [{name: fetch, status: Complete}]}
  finds:
    - error: depends-on-invalid
      at: JobSet spec.replicatedJobs[0].dependsOn
      message: "the first replicated job, `node`, must not have `dependsOn`, or the JobSet is refused"
      hint: list each job after those it waits for

- case: a dependency on a later job
  before: [{name: first}]
  after: [{name: fetch}]
  replicated: {dependsOn: [{name: fetch, status: Complete}]}
  finds:
    - error: depends-on-invalid
      at: JobSet spec.replicatedJobs[1].dependsOn[0].name
      message: "`node` depends on `fetch`, which is listed after it, so the JobSet is refused"
      hint: "move `fetch` above `node`"

- case: a dependency on itself
  before: [{name: fetch}]
  replicated: {dependsOn: [{name: node, status: Complete}]}
  finds:
    - error: depends-on-invalid
      at: JobSet spec.replicatedJobs[1].dependsOn[0].name
      message: "`node` waits for itself, so its Jobs are never created"
      hint: name an earlier replicated job

- case: a misspelt dependency
  before: [{name: fetch}]
  replicated: {dependsOn: [{name: fech, status: Complete}]}
  finds:
    - error: replicated-job-unknown
      at: JobSet spec.replicatedJobs[1].dependsOn[0].name
      message: "there is no replicated job `fech`, so the JobSet is refused"
      hint: "did you mean `fetch`?"

- case: both kinds of order
  before: [{name: fetch}]
  replicated: {dependsOn: [{name: fetch, status: Complete}]}
  spec: {startupPolicy: {startupPolicyOrder: InOrder}}
  finds:
    - error: depends-on-invalid
      at: JobSet spec.startupPolicy.startupPolicyOrder
      message: "`InOrder` cannot be combined with `dependsOn`, so the API server refuses it"
      hint: "remove `startupPolicy`: `dependsOn` has replaced it"

- case: an unknown target of success
  spec: {successPolicy: {operator: All, targetReplicatedJobs: [leader]}}
  finds:
    - error: replicated-job-unknown
      at: JobSet spec.successPolicy.targetReplicatedJobs[0]
      message: "there is no replicated job `leader`, so the JobSet is refused"
      hint: "replicated jobs: node"

- case: any success after a download
  before: [{name: fetch}]
  replicated: {dependsOn: [{name: fetch, status: Complete}]}
  spec: {successPolicy: {operator: Any}}
  finds:
    - warning: jobset-succeeds-early
      at: JobSet spec.successPolicy
      message: "the JobSet succeeds when `fetch` completes, before `node` has run"
      hint: "set `targetReplicatedJobs: [node]`"

- case: success on the download alone
  before: [{name: fetch}]
  replicated: {dependsOn: [{name: fetch, status: Complete}]}
  spec: {successPolicy: {operator: All, targetReplicatedJobs: [fetch]}}
  finds:
    - warning: jobset-succeeds-early
      at: JobSet spec.successPolicy
      message: "the JobSet succeeds when `fetch` completes, before `node` has run"
      hint: "set `targetReplicatedJobs: [node]`"

- case: success waits for sshd
  before: [{name: launcher}]
  container: {command: [/usr/sbin/sshd, -De, -f, /etc/sshd_config]}
  finds:
    - warning: jobset-waits-for-server
      at: JobSet spec.successPolicy
      message: "the JobSet succeeds only when `node` completes, but its command never exits"
      hint: "set `successPolicy: {operator: All, targetReplicatedJobs: [launcher]}`"

- case: success on the launcher
  before: [{name: launcher}]
  container: {command: [/usr/sbin/sshd, -De, -f, /etc/sshd_config]}
  spec: {successPolicy: {operator: All, targetReplicatedJobs: [launcher]}}
  finds: []

- case: sshd that goes to the background
  before: [{name: launcher}]
  container: {command: [sh, -c, /usr/sbin/sshd && ./train]}
  finds: []

- case: a dependency on the end of a server
  before: [{name: store, container: {command: [sleep, infinity]}}]
  replicated: {dependsOn: [{name: store, status: Complete}]}
  spec: {successPolicy: {operator: All, targetReplicatedJobs: [node]}}
  finds:
    - warning: jobset-waits-for-server
      at: JobSet spec.replicatedJobs[1].dependsOn[0].name
      message: "`node` waits for `store` to complete, but that job's command never exits"
      hint: "wait for `Ready` instead"

- case: a coordinator past the last Job and pod
  job: {parallelism: 2, completions: 2}
  spec: {coordinator: {replicatedJob: node, jobIndex: 1, podIndex: 2}}
  finds:
    - error: coordinator-invalid
      at: JobSet spec.coordinator.jobIndex
      message: "`jobIndex` is 1 and `node` has 1 Job, so the JobSet is refused"
      hint: indexes count from 0
    - error: coordinator-invalid
      at: JobSet spec.coordinator.podIndex
      message: "`podIndex` is 2 and `node` has 2 pods, so the JobSet is refused"
      hint: indexes count from 0

- case: a coordinator without an index
  job: {completionMode: NonIndexed}
  spec: {coordinator: {replicatedJob: node}}
  finds:
    - error: coordinator-invalid
      at: JobSet spec.coordinator.replicatedJob
      message: "the coordinator's job `node` must be `Indexed` and set `completions`, or the JobSet is refused"

- case: an unknown coordinator
  spec: {coordinator: {replicatedJob: driver}}
  finds:
    - error: replicated-job-unknown
      at: JobSet spec.coordinator.replicatedJob
      message: "there is no replicated job `driver`, so the JobSet is refused"
      hint: "replicated jobs: node"

- case: good failure rules
  spec: {failurePolicy: {maxRestarts: 1, rules: [{action: FailJobSet, onJobFailureReasons: [PodFailurePolicy]}, {name: 'a,b:c', action: RestartJobSet, onJobFailureMessagePatterns: ['(?i)drain', '[[:alpha:]]+']}]}}
  finds: []

- case: a hyphen in a rule's name
  spec: {failurePolicy: {maxRestarts: 1, rules: [{name: on-drain, action: FailJobSet}]}}
  finds:
    - error: failure-rule-invalid
      at: JobSet spec.failurePolicy.rules[0].name
      message: "`on-drain` is not a valid name for a failure rule, so the JobSet is refused"
      hint: "use `on_drain`"

- case: a name that a default takes too
  spec: {failurePolicy: {maxRestarts: 1, rules: [{action: FailJobSet}, {name: failurePolicyRule0, action: FailJobSet}]}}
  finds:
    - error: failure-rule-invalid
      at: JobSet spec.failurePolicy.rules[1].name
      message: "two failure rules are called `failurePolicyRule0`, so the JobSet is refused"

- case: a pod's reason and an unknown target
  spec: {failurePolicy: {maxRestarts: 1, rules: [{action: FailJobSet, onJobFailureReasons: [OOMKilled], targetReplicatedJobs: [nodes]}]}}
  finds:
    - error: replicated-job-unknown
      at: JobSet spec.failurePolicy.rules[0].targetReplicatedJobs[0]
      message: "there is no replicated job `nodes`, so the JobSet is refused"
      hint: "did you mean `node`?"
    - error: failure-rule-invalid
      at: JobSet spec.failurePolicy.rules[0].onJobFailureReasons[0]
      message: "`OOMKilled` is not a reason for which a Job fails, so the JobSet is refused"
      hint: "reasons: BackoffLimitExceeded, DeadlineExceeded, FailedIndexes, MaxFailedIndexesExceeded and PodFailurePolicy"

- case: patterns that never match
  spec: {failurePolicy: {maxRestarts: 1, rules: [{action: FailJobSet, onJobFailureMessagePatterns: ['exit (1', 'a(?!b)']}]}}
  finds:
    - warning: failure-rule-ineffective
      at: JobSet spec.failurePolicy.rules[0].onJobFailureMessagePatterns[0]
      message: "`exit (1` never matches, since it is not a regular expression: missing ), unterminated subpattern"
    - warning: failure-rule-ineffective
      at: JobSet spec.failurePolicy.rules[0].onJobFailureMessagePatterns[1]
      message: "`a(?!b)` never matches, since it is not a regular expression: Go has no lookahead or lookbehind"

- case: a restart without restarts
  spec: {failurePolicy: {rules: [{action: RestartJobSet}]}}
  finds:
    - warning: failure-rule-ineffective
      at: JobSet spec.failurePolicy.rules[0].action
      message: "this rule fails the JobSet instead of restarting it, since `maxRestarts` is 0"
      hint: "set `maxRestarts`"

- case: negative restarts
  spec: {failurePolicy: {maxRestarts: -1}}
  finds:
    - warning: failure-rule-ineffective
      at: JobSet spec.failurePolicy.maxRestarts
      message: "`maxRestarts: -1` does not mean without limit: the JobSet is never restarted"
      hint: "for that, use the action `RestartJobSetAndIgnoreMaxRestarts`"

- case: restarts in place
  spec: {failurePolicy: {restartStrategy: InPlaceRestart}}
  finds:
    - error: jobset-feature-gated
      at: JobSet spec.failurePolicy.restartStrategy
      message: "`InPlaceRestart` needs JobSet's feature gate `InPlaceRestart`, which is off by default, so the JobSet is refused"
      hint: "use `Recreate`"

- case: restarts of one Job
  spec: {failurePolicy: {maxRestarts: 1, rules: [{action: RestartJob}]}}
  finds:
    - error: jobset-feature-gated
      at: JobSet spec.failurePolicy.rules[0].action
      message: "`RestartJob` needs JobSet's feature gate `RestartJob`, which is off by default, so the JobSet is refused"
      hint: "use `RestartJobSet`"

- case: a manager without a domain
  spec: {managedBy: mine}
  finds:
    - error: manager-invalid
      at: JobSet spec.managedBy
      message: "`mine` is not a domain and a path of at most 63 characters, so the JobSet is refused"
      hint: "remove `managedBy`, or write it as `example.com/controller`"

- case: another manager
  spec: {managedBy: example.com/mine}
  finds:
    - error: jobset-managed-elsewhere
      at: JobSet spec.managedBy
      message: "JobSet's controller leaves this JobSet to `example.com/mine`, and nothing runs without that"
      hint: "remove `managedBy` unless that controller is installed"

- case: MultiKueue as manager
  spec: {managedBy: kueue.x-k8s.io/multikueue}
  finds:
    - error: jobset-managed-elsewhere
      at: JobSet spec.managedBy
      message: "JobSet's controller leaves this JobSet to `kueue.x-k8s.io/multikueue`, and nothing runs without that"
      hint: "remove `managedBy` unless that controller is installed"

- case: a Service of the same name
  also: [{apiVersion: v1, kind: Service, metadata: {name: train}, spec: {ports: [{port: 80}]}}]
  finds:
    - warning: subdomain-taken
      at: JobSet metadata.name
      message: "Service `train` exists and is not the headless Service of this JobSet, so the pods may not be able to resolve one another"
      hint: "set another `network.subdomain`"

- case: a headless Service of the same name
  also: [{apiVersion: v1, kind: Service, metadata: {name: train}, spec: {clusterIP: None}}]
  finds: []

- case: the subdomain of another JobSet
  spec: {network: {subdomain: other}}
  also: [{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: other}, spec: {replicatedJobs: [{name: a, template: {spec: {template: {spec: {containers: [{name: a, image: "a:1"}]}}}}}]}}]
  finds:
    - warning: subdomain-taken
      at: JobSet spec.network.subdomain
      message: "JobSet `other` has the subdomain `other` too, so the pods may not be able to resolve one another"
      hint: "set another `network.subdomain`"

- case: a rack for each Job
  job: {parallelism: 2, completions: 2}
  metadata: {annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: example.com/rack}}
  finds: []

- case: a node for each Job
  job: {parallelism: 2, completions: 2}
  metadata: {annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: kubernetes.io/hostname}}
  finds:
    - warning: exclusive-placement-on-one-node
      at: "JobSet metadata.annotations[\"alpha.jobset.sigs.k8s.io/exclusive-topology\"]"
      message: "all 2 pods of each Job of `node` must fit on a single node"
      hint: for one pod per node, use pod anti-affinity

- case: a topology that is no label
  replicated: {template: {metadata: {annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: my rack}}}}
  finds:
    - error: exclusive-placement-impossible
      at: "JobSet spec.replicatedJobs[0].template.metadata.annotations[\"alpha.jobset.sigs.k8s.io/exclusive-topology\"]"
      message: "the node label `my rack` must hold only letters, digits, `-`, `_` and `.`, and start and end with a letter or digit, so no pod of `node` is ever created"

- case: exclusive placement without indexes
  job: {completionMode: NonIndexed}
  metadata: {annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack}}
  finds:
    - error: exclusive-placement-impossible
      at: JobSet spec.replicatedJobs[0].template.spec.completionMode
      message: "exclusive placement needs a pod 0, so no pod of `node` is ever created"
      hint: "set `completionMode: Indexed`"

- case: labelled nodes take the namespace too
  job: {completions: null, parallelism: null}
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack, alpha.jobset.sigs.k8s.io/node-selector: "1"}}
  finds:
    - error: name-too-long
      at: JobSet metadata.name
      message: "`aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa` is 1 character too long: the label that selects nodes, `default_<name>-node-0`, must fit in 63"
      hint: use a name of at most 48 characters

- case: a shared claim
  job: {parallelism: 2, completions: 2}
  container: {volumeMounts: [{name: data, mountPath: /data}]}
  spec: {volumeClaimPolicies: [{templates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]}]}
  finds: []

- case: a claim that nothing mounts
  spec: {volumeClaimPolicies: [{templates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]}]}
  finds:
    - error: claim-template-invalid
      at: JobSet spec.volumeClaimPolicies[0].templates[0].metadata.name
      message: "no container mounts claim template `data`, so the JobSet is refused"
      hint: "add a volume mount named `data`, or remove the template"

- case: a claim template twice
  container: {volumeMounts: [{name: data, mountPath: /data}]}
  spec: {volumeClaimPolicies: [{templates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}, {metadata: {name: data}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]}]}
  finds:
    - error: claim-template-invalid
      at: JobSet spec.volumeClaimPolicies[0].templates[1].metadata.name
      message: "two claim templates are called `data`, so the JobSet is refused"
      hint: rename one

- case: a claim template with a dot
  container: {volumeMounts: [{name: da.ta, mountPath: /data}]}
  spec: {volumeClaimPolicies: [{templates: [{metadata: {name: da.ta}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]}]}
  finds:
    - error: claim-template-invalid
      at: JobSet spec.volumeClaimPolicies[0].templates[0].metadata.name
      message: "claim template `da.ta` must hold only lower-case letters, digits and `-`, and start and end with a letter or digit: it names a volume, so no pod is ever created"

- case: a claim template with a namespace
  container: {volumeMounts: [{name: data, mountPath: /data}]}
  spec: {volumeClaimPolicies: [{templates: [{metadata: {name: data, namespace: default}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]}]}
  finds:
    - error: claim-template-invalid
      at: JobSet spec.volumeClaimPolicies[0].templates[0].metadata.namespace
      message: "claim template `data` must not have a namespace, or the API server refuses it"
      hint: remove it

- case: a volume named like a claim template
  container: {volumeMounts: [{name: data, mountPath: /data}]}
  pod: {volumes: [{name: data, emptyDir: {}}]}
  spec: {volumeClaimPolicies: [{templates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]}]}
  finds:
    - error: claim-template-invalid
      at: "JobSet spec.replicatedJobs[0]….volumes[0].name"
      message: "volume `data` has the name of a claim template, so the JobSet is refused"
      hint: "remove the volume: JobSet adds it to the pods that mount the claim"

- case: a claim without a size
  container: {volumeMounts: [{name: data, mountPath: /data}]}
  spec: {volumeClaimPolicies: [{templates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteMany], resources: {}}}]}]}
  finds:
    - error: claim-invalid
      at: JobSet spec.volumeClaimPolicies[0].templates[0].spec.resources.requests.storage
      message: "a claim needs a size in `resources.requests.storage`; Kubernetes refuses the claim"

- case: a claim name that is too long
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  container: {volumeMounts: [{name: ddddddddddddddddddddddd, mountPath: /data}]}
  spec: {volumeClaimPolicies: [{templates: [{metadata: {name: ddddddddddddddddddddddd}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]}]}
  finds:
    - error: name-too-long
      at: JobSet metadata.name
      message: "`aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa` is 1 character too long: the name of a claim, `ddddddddddddddddddddddd-<name>`, must fit in 63"
      hint: use a name of at most 39 characters

- case: a claim for one node
  job: {parallelism: 2, completions: 2}
  container: {volumeMounts: [{name: data, mountPath: /data}]}
  spec: {volumeClaimPolicies: [{templates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}]}
  finds:
    - warning: claim-template-not-shared
      at: JobSet spec.volumeClaimPolicies[0].templates[0].spec.accessModes
      message: "2 pods share the one claim `data`, which is `ReadWriteOnce`, so those on other nodes cannot start"
      hint: "use `ReadWriteMany`"

- case: an existing claim that would be deleted
  container: {volumeMounts: [{name: data, mountPath: /data}]}
  spec: {volumeClaimPolicies: [{templates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]}]}
  also: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-train}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]
  finds:
    - error: claim-template-exists
      at: JobSet spec.volumeClaimPolicies[0].templates[0]
      message: "claim `data-train` exists and this policy is not `Retain`, so the JobSet is refused"
      hint: mount the claim as an ordinary volume, or rename the template

- case: an existing claim with more in its spec
  container: {volumeMounts: [{name: data, mountPath: /data}]}
  spec: {volumeClaimPolicies: [{retentionPolicy: {whenDeleted: Retain}, templates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]}]}
  also: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-train}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]
  finds:
    - error: claim-template-exists
      at: JobSet spec.volumeClaimPolicies[0].templates[0]
      message: "claim `data-train` exists and the template does not repeat its whole spec, `volumeMode` included, so the JobSet is refused"
      hint: mount the claim as an ordinary volume, or rename the template

- case: an existing claim that is repeated exactly
  container: {volumeMounts: [{name: data, mountPath: /data}]}
  spec: {volumeClaimPolicies: [{retentionPolicy: {whenDeleted: Retain}, templates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteMany], volumeMode: Filesystem, resources: {requests: {storage: 1Gi}}}}]}]}
  also: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-train}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]
  finds: []

- case: MultiKueue as manager, where it is set up
  spec: {managedBy: kueue.x-k8s.io/multikueue}
  also: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: dispatch}, spec: {controllerName: kueue.x-k8s.io/multikueue}}]
  finds: []

- case: another manager of the Jobs
  job: {managedBy: example.com/mine}
  finds:
    - error: jobset-managed-elsewhere
      at: JobSet spec.replicatedJobs[0].template.spec.managedBy
      message: "Kubernetes leaves the Jobs of `node` to `example.com/mine`, and nothing runs without that"
      hint: "remove `managedBy` unless that controller is installed"

- case: the usual manager of the Jobs
  job: {managedBy: kubernetes.io/job-controller}
  finds: []

- case: a replicated job that ends with a hyphen
  replicated: {name: node-}
  finds:
    - error: jobset-name-invalid
      at: JobSet spec.replicatedJobs[0].name
      message: "replicated job `node-` starts or ends with `-`: it is a label, so no Job is ever created"
      hint: "use `node`"

- case: a deadline of 0
  job: {activeDeadlineSeconds: 0}
  finds:
    - error: jobset-without-pods
      at: JobSet spec.replicatedJobs[0].template.spec.activeDeadlineSeconds
      message: "`node` has a deadline of 0 seconds, so its Jobs fail before they have a pod"
      hint: "for none, remove it"

- case: negative replicas that another job waits for
  before: [{name: first, replicated: {replicas: -1}}]
  replicated: {dependsOn: [{name: first, status: Complete}]}
  finds:
    - error: jobset-without-pods
      at: JobSet spec.replicatedJobs[0].replicas
      message: "`first` has -1 replicas, so no Job is ever created for it, or for those that wait for it"
      hint: "use 1 or more"

- case: bad values in labels that JobSet overwrites
  replicated: {template: {metadata: {labels: {jobset.sigs.k8s.io/jobset-name: a b}}}}
  job: {template: {metadata: {labels: {jobset.sigs.k8s.io/job-index: a b}}}}
  finds: []

- case: the coordinator's label stays without a coordinator
  job: {template: {metadata: {labels: {jobset.sigs.k8s.io/coordinator: a b}}}}
  finds:
    - error: label-invalid
      at: "JobSet spec.replicatedJobs[0].template.spec.template.metadata.labels[\"jobset.sigs.k8s.io/coordinator\"]"
      message: "the value `a b` of label `jobset.sigs.k8s.io/coordinator` must hold only letters, digits, `-`, `_` and `.`, and start and end with a letter or digit; Kubernetes refuses the Job"
      hint: "`a-b` would be allowed"

- case: a manual selector on JobSet's labels
  job: {manualSelector: true, selector: {matchLabels: {jobset.sigs.k8s.io/replicatedjob-name: node}}}
  finds: []

- case: JobSet's label twice in a selector
  pod: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {jobset.sigs.k8s.io/jobset-name: train}}, matchLabelKeys: [jobset.sigs.k8s.io/jobset-name]}]}
  finds:
    - error: topology-spread-invalid
      at: JobSet spec.replicatedJobs[0]….topologySpreadConstraints[0].matchLabelKeys[0]
      message: "`jobset.sigs.k8s.io/jobset-name` is in `matchLabelKeys`, so the selector would have it twice; Kubernetes refuses the pod"

- case: exclusive placement from the pod template
  job: {completionMode: NonIndexed, template: {metadata: {annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack}}}}
  finds:
    - error: exclusive-placement-impossible
      at: JobSet spec.replicatedJobs[0].template.spec.completionMode
      message: "exclusive placement needs a pod 0, so no pod of `node` is ever created"
      hint: "set `completionMode: Indexed`"

- case: the JobSet's labelled nodes under a Job's own topology
  metadata: {annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack, alpha.jobset.sigs.k8s.io/node-selector: "1"}}
  replicated: {template: {metadata: {annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: zone}}}}
  job: {completionMode: NonIndexed}
  finds: []

- case: a negative priority
  pod: {priorityClassName: low}
  also: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: -1}]
  finds:
    - error: jobset-priority-negative
      at: JobSet spec.replicatedJobs[0]….priorityClassName
      message: "PriorityClass `low` has the value -1, which JobSet cannot write into a label, so no pod of `node` is ever created"
      hint: "use a class of 0 or more"

- case: a negative priority by default
  also: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: -1, globalDefault: true}]
  finds:
    - error: jobset-priority-negative
      at: JobSet spec.replicatedJobs[0]….priorityClassName
      message: "PriorityClass `low` has the value -1, which JobSet cannot write into a label, so no pod of `node` is ever created"
      hint: "use a class of 0 or more"

- case: a negative priority on labelled nodes
  metadata: {annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack, alpha.jobset.sigs.k8s.io/node-selector: "1"}}
  pod: {priorityClassName: low}
  also: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: -1}]
  finds: []

- case: a claim policy without templates
  spec: {volumeClaimPolicies: [{retentionPolicy: {whenDeleted: Retain}}]}
  finds:
    - error: claim-template-invalid
      at: JobSet spec.volumeClaimPolicies[0]
      message: "a volume claim policy needs `templates`, or the API server refuses it"
      hint: "add one, or remove the policy"

- case: a claim template above a quota
  container: {volumeMounts: [{name: data, mountPath: /data}]}
  spec: {volumeClaimPolicies: [{templates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]}]}
  also: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {requests.storage: 500Mi}}}]
  finds:
    - error: resource-quota-exceeded
      at: JobSet spec.volumeClaimPolicies[0].templates[0].spec.resources.requests.storage
      message: "the claim takes 1Gi of `requests.storage`, but ResourceQuota `team` allows 500Mi in total; Kubernetes refuses the claim"

- case: a claim template above a LimitRange
  container: {volumeMounts: [{name: data, mountPath: /data}]}
  spec: {volumeClaimPolicies: [{templates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]}]}
  also: [{apiVersion: v1, kind: LimitRange, metadata: {name: sizes}, spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 500Mi}}]}}]
  finds:
    - error: outside-limit-range
      at: JobSet spec.volumeClaimPolicies[0].templates[0].spec.resources.requests.storage
      message: "the claim asks for 1Gi `storage`, but LimitRange `sizes` allows at most 500Mi; Kubernetes refuses the claim"

- case: a claim template that copies a claim
  container: {volumeMounts: [{name: data, mountPath: /data}]}
  spec: {volumeClaimPolicies: [{templates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}, dataSourceRef: {kind: PersistentVolumeClaim, name: seed}}}]}]}
  finds:
    - error: manifest-missing-field
      at: JobSet spec.volumeClaimPolicies[0].templates[0].spec.dataSourceRef
      message: "in a JobSet, `dataSourceRef` needs `apiGroup`, or the JobSet is refused"
      hint: "to copy a claim, write `apiGroup: \"\"`"

- case: an ephemeral copy of a claim
  pod: {volumes: [{name: copy, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}, dataSource: {kind: PersistentVolumeClaim, name: seed}}}}}]}
  finds:
    - error: manifest-missing-field
      at: JobSet spec.replicatedJobs[0]….volumes[0].ephemeral.volumeClaimTemplate.spec.dataSource
      message: "in a JobSet, `dataSource` needs `apiGroup`, or the JobSet is refused"
      hint: "to copy a claim, write `apiGroup: \"\"`"

- case: an ephemeral copy with an empty group
  pod: {volumes: [{name: copy, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}, dataSource: {apiGroup: "", kind: PersistentVolumeClaim, name: seed}}}}}]}
  finds: []

- case: a projected volume without sources
  pod: {volumes: [{name: files, projected: {defaultMode: 256}}]}
  finds:
    - error: manifest-missing-field
      at: JobSet spec.replicatedJobs[0]….volumes[0].projected
      message: "in a JobSet, `projected` needs `sources`, or the JobSet is refused"
      hint: "add one"

- case: more Jobs than a quota counts
  replicated: {replicas: 3}
  also: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {count/jobs.batch: 2}}}]
  finds:
    - error: resource-quota-exceeded
      at: JobSet spec.replicatedJobs
      message: "the JobSet takes 3 of `count/jobs.batch`, but ResourceQuota `team` allows 2 in total; it never gets all of its Jobs"

- case: room for every object
  replicated: {replicas: 2}
  also: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {count/jobs.batch: 2, services: 1, count/jobsets.jobset.x-k8s.io: 1}}}]
  finds: []

- case: no room for the Service
  also: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {services: 0}}}]
  finds:
    - error: resource-quota-exceeded
      at: JobSet spec.network
      message: "the JobSet takes 1 of `services`, but ResourceQuota `team` allows 0 in total; without its Service it never gets a Job"

- case: no Service without host names
  spec: {network: {enableDNSHostnames: false}}
  also: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {services: 0}}}]
  finds: []

- case: no room for a JobSet
  also: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {count/jobsets.jobset.x-k8s.io: 0}}}]
  finds:
    - error: resource-quota-exceeded
      at: JobSet metadata.name
      message: "the JobSet takes 1 of `count/jobsets.jobset.x-k8s.io`, but ResourceQuota `team` allows 0 in total; Kubernetes refuses the JobSet"

- case: a plain Job that is left to another controller
  also:
    - apiVersion: batch/v1
      kind: Job
      metadata: {name: other, namespace: default}
      spec:
        managedBy: example.com/other
        template: {spec: {restartPolicy: Never, containers: [{name: main, image: "example.com/train:1.0"}]}}
  finds:
    - warning: jobset-managed-elsewhere
      at: Job spec.managedBy
      message: Kubernetes leaves this Job to `example.com/other`, and nothing runs without that
      hint: remove `managedBy` unless that controller is installed
