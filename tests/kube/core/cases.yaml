# `in` is the level of a sound Job that each case is laid over, and `x*9` stands for nine of `x`.
# A bad case gives exactly one finding: `severity at path: message [hint]`, where a path in the pod starts there.
# The end-to-end tests send each case that needs no `world` to a real API server.
- rule: object-name-invalid
  in: job
  good:
    - {metadata: {name: train.v2}}
    - {metadata: {generateName: train-}}
  bad:
    - given: {metadata: {name: Train_2}}
      says: 'error at metadata.name: `name: Train_2` must hold only lower-case letters, digits, `-` and `.`, and start and end with a letter or digit; Kubernetes refuses the Job [write `train-2`]'
    - given: {metadata: {name: train.v2}, spec: {completionMode: Indexed}}
      says: 'error at metadata.name: the Job''s name `train.v2` has a dot, which the host name `NAME-0` of its last pod may not have; Kubernetes refuses the Job [write `-` instead]'
    - given: {metadata: {name: a123456789a123456789a123456789a123456789a123456789a123456789a1}, spec: {completionMode: Indexed, completions: 2}}
      says: 'error at metadata.name: the Job''s name `a123456789a123456789a123456789a123456789a123456789a123456789a1` is too long for the host name `NAME-1` of its last pod, which may have 63 characters; Kubernetes refuses the Job [shorten it by 1]'
    - given: {metadata: {name: a123456789a123456789a123456789a123456789a123456789a123456789a123}}
      says: 'error at metadata.name: the Job''s name `a123456789a123456789a123456789a123456789a123456789a123456789a123` is too long for the label `job-name` of its pods, which may have 63 characters; Kubernetes refuses the Job [shorten it by 1]'
    - given: {metadata: {name: ""}}
      says: 'error at metadata.name: `metadata.name` is missing; Kubernetes refuses the Job'
    - given: {metadata: {generateName: Train-}}
      says: 'error at metadata.generateName: `generateName: Train-` must hold only lower-case letters, digits, `-` and `.`, and start and end with a letter or digit; Kubernetes refuses the Job'
- rule: object-name-invalid
  in: object
  good:
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "Team:Reader"}}
  bad:
    - given: {apiVersion: v1, kind: Service, metadata: {name: 1board}, spec: {clusterIP: None}}
      says: 'error at metadata.name: `name: 1board` must start with a letter; Kubernetes refuses the Service'
    - given: {apiVersion: v1, kind: Namespace, metadata: {name: team.nlp}}
      says: 'error at metadata.name: `name: team.nlp` must hold only lower-case letters, digits and `-`, and start and end with a letter or digit; Kubernetes refuses the Namespace [write `team-nlp`]'
- rule: metadata-invalid
  in: job
  good:
    - {metadata: {finalizers: [example.com/keep, orphan]}}
  bad:
    - given: {metadata: {finalizers: [keep]}}
      says: 'error at metadata.finalizers[0]: the finalizer `keep` needs a domain, as in `example.com/cleanup`; Kubernetes refuses the Job'
    - given: {metadata: {finalizers: [orphan, foregroundDeletion]}}
      says: 'error at metadata.finalizers: `orphan` and `foregroundDeletion` exclude each other; Kubernetes refuses the Job'
- rule: metadata-invalid
  in: template
  good:
    - {metadata: {finalizers: [example.com/keep]}}
  bad:
    - given: {metadata: {finalizers: [keep]}}
      says: 'error at spec.template.metadata.finalizers[0]: the finalizer `keep` needs a domain, as in `example.com/cleanup`; Kubernetes refuses the pod'
- rule: label-invalid
  in: job
  good:
    - {metadata: {labels: {example.com/model: Llama-3.1_8B, empty: ""}}}
  bad:
    - given: {metadata: {labels: {model: meta/llama}}}
      says: 'error at metadata.labels.model: the value `meta/llama` of label `model` must hold only letters, digits, `-`, `_` and `.`, and start and end with a letter or digit; Kubernetes refuses the Job [`meta-llama` would be allowed]'
    - given: {spec: {template: {metadata: {labels: {Example.com/a: b}}}}}
      says: 'error at spec.template.metadata.labels["Example.com/a"]: the label key `Example.com/a` must have a lower-case domain name before its one `/`; Kubernetes refuses the Job'
    - given: {spec: {template: {spec: {nodeSelector: {gpu: NVIDIA H100}}}}}
      says: 'error at nodeSelector.gpu: the value `NVIDIA H100` of label `gpu` must hold only letters, digits, `-`, `_` and `.`, and start and end with a letter or digit; Kubernetes refuses the Job [`NVIDIA-H100` would be allowed]'
- rule: annotation-invalid
  in: template
  good:
    - {metadata: {annotations: {Example.com/Note: "any text, at all"}}}
    - {metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: docker/default}}, spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}}}
  bad:
    - given: {metadata: {annotations: {a note: text}}}
      says: 'error at spec.template.metadata.annotations["a note"]: the annotation key `a note` must hold only letters, digits, `-`, `_` and `.`, and start and end with a letter or digit; Kubernetes refuses the Job'
    - given: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: high}}}
      says: 'error at spec.template.metadata.annotations["controller.kubernetes.io/pod-deletion-cost"]: the annotation `controller.kubernetes.io/pod-deletion-cost: high` must be a 32-bit integer; Kubernetes refuses the Job'
    - given: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/other: unconfined}}}
      says: 'error at spec.template.metadata.annotations["container.apparmor.security.beta.kubernetes.io/other"]: the annotation `container.apparmor.security.beta.kubernetes.io/other: unconfined` is for a container that the pod does not have; Kubernetes refuses the Job'
    - given: {metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: RuntimeDefault}}}
      says: 'error at spec.template.metadata.annotations["seccomp.security.alpha.kubernetes.io/pod"]: the annotation `seccomp.security.alpha.kubernetes.io/pod: RuntimeDefault` must be `runtime/default`, `unconfined` or `localhost/NAME`; Kubernetes refuses the Job'
    - given: {metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}, spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}}}
      says: 'error at spec.template.metadata.annotations["seccomp.security.alpha.kubernetes.io/pod"]: the annotation `seccomp.security.alpha.kubernetes.io/pod: unconfined` contradicts `seccompProfile`; Kubernetes refuses the Job'
    - given: {metadata: {annotations: {container.seccomp.security.alpha.kubernetes.io/main: localhost/../a}}}
      says: 'error at spec.template.metadata.annotations["container.seccomp.security.alpha.kubernetes.io/main"]: the annotation `container.seccomp.security.alpha.kubernetes.io/main: localhost/../a` must not have `..` in it; Kubernetes refuses the Job'
    - given: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/main: unconfined}}, spec: {securityContext: {appArmorProfile: {type: RuntimeDefault}}}}
      says: 'error at spec.template.metadata.annotations["container.apparmor.security.beta.kubernetes.io/main"]: the annotation `container.apparmor.security.beta.kubernetes.io/main: unconfined` contradicts the pod''s `appArmorProfile`; Kubernetes refuses the Job'
    - given: {metadata: {annotations: {kubernetes.io/config.mirror: a}}}
      says: 'error at spec.template.metadata.annotations["kubernetes.io/config.mirror"]: the annotation `kubernetes.io/config.mirror: a` is only for pods that a node runs by itself; Kubernetes refuses the Job'
- rule: annotations-too-large
  in: job
  good:
    - {metadata: {annotations: {a: x*262143}}}
  bad:
    - given: {metadata: {annotations: {a: é*131072}}}
      says: 'error at metadata.annotations: the annotations hold 262,145 bytes, and at most 262,144 are allowed; Kubernetes refuses the Job [keep large text in a ConfigMap]'
- rule: selector-invalid
  in: pod
  good:
    - {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Gt, values: ["1"]}]}]}}}}
  bad:
    - given: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In}]}]}}}}
      says: 'error at affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0].values: `operator: In` needs `values`; Kubernetes refuses the Job'
- rule: affinity-invalid
  in: pod
  good:
    - {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {}}]}}}
    - {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack, labelSelector: {}, matchLabelKeys: [job-name]}]}}}
  bad:
    - given: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 101, preference: {}}]}}}
      says: 'error at affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].weight: `weight: 101` must be from 1 to 100; Kubernetes refuses the Job'
    - given: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack, matchLabelKeys: [run]}]}}}
      says: 'error at affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].matchLabelKeys: `matchLabelKeys` needs a `labelSelector`; Kubernetes refuses the Job'
    - given: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack, labelSelector: {matchLabels: {job-name: train}}, matchLabelKeys: [job-name]}]}}}
      says: 'error at affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].matchLabelKeys[0]: `job-name` is in `matchLabelKeys`, so the selector would have it twice; Kubernetes refuses the pod'
- rule: toleration-invalid
  in: pod
  good:
    - {tolerations: [{operator: Exists}, {key: spot, effect: NoExecute, tolerationSeconds: 0}]}
  bad:
    - given: {tolerations: [{effect: NoSchedule}]}
      says: 'error at tolerations[0].operator: a toleration without a `key` needs `operator: Exists`; Kubernetes refuses the Job [name the taint''s key, or tolerate every taint]'
    - given: {tolerations: [{key: a, operator: Exists, value: b}]}
      says: 'error at tolerations[0].value: a toleration with `operator: Exists` takes no `value`; Kubernetes refuses the Job [remove the value, or use `operator: Equal`]'
    - given: {tolerations: [{key: a, effect: NoShedule}]}
      says: 'error at tolerations[0].effect: `effect: NoShedule` must be `NoSchedule`, `PreferNoSchedule` or `NoExecute`; Kubernetes refuses the Job [did you mean `NoSchedule`?]'
- rule: topology-spread-invalid
  in: template
  good:
    - {spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, minDomains: 2}]}}
  bad:
    - given: {spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway, minDomains: 2}]}}
      says: 'error at topologySpreadConstraints[0].minDomains: `minDomains` needs `whenUnsatisfiable: DoNotSchedule`; Kubernetes refuses the Job'
    - given: {metadata: {labels: {run: a}}, spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {run: a}}, matchLabelKeys: [run]}]}}
      says: 'error at topologySpreadConstraints[0].matchLabelKeys[0]: `run` is in `matchLabelKeys`, so the selector would have it twice; Kubernetes refuses the pod'
- rule: entry-repeated
  in: pod
  good:
    - {initContainers: [{name: fetch, image: a}]}
  bad:
    - given: {initContainers: [{name: main, image: a}]}
      says: 'error at containers[0].name: `name: main` is used twice, but must be unique; Kubernetes refuses the Job'
- rule: container-invalid
  in: container
  good:
    - {imagePullPolicy: Always}
  bad:
    - given: {imagePullPolicy: always}
      says: 'error at containers[0].imagePullPolicy: `imagePullPolicy: always` must be `Always`, `IfNotPresent` or `Never`; Kubernetes refuses the Job [did you mean `Always`?]'
    - given: {name: Main_1}
      says: 'error at containers[0].name: `name: Main_1` must hold only lower-case letters, digits and `-`, and start and end with a letter or digit; Kubernetes refuses the Job [write `main-1`]'
    - given: {image: "train:1 "}
      says: 'error at containers[0].image: `image: "train:1 "` starts or ends with a space; Kubernetes refuses the pod'
- rule: container-invalid
  in: container
  kubernetes: 33
  bad:
    - given: {restartPolicy: Never}
      says: 'error at containers[0].restartPolicy: only an init container can have a `restartPolicy` of its own; Kubernetes refuses the Job [set it on the pod]'
- rule: container-invalid
  in: container
  kubernetes: 35
  good:
    - {restartPolicy: OnFailure}
  bad:
    - given: {restartPolicy: Sometimes}
      says: 'error at containers[0].restartPolicy: `restartPolicy: Sometimes` must be `Always`, `OnFailure` or `Never`; Kubernetes refuses the Job'
- rule: container-invalid
  in: container
  kubernetes: 35
  good:
    - {restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}
  bad:
    - given: {restartPolicy: Never, restartPolicyRules: [{action: Restart}]}
      says: 'error at containers[0].restartPolicyRules[0].exitCodes: a restart rule needs `exitCodes`; Kubernetes refuses the Job'
- rule: container-image-missing
  in: container
  good:
    - {image: train}
  bad:
    - given: {image: ""}
      says: 'error at containers[0].image: container `main` has no `image`; Kubernetes refuses the Job'
- rule: feature-gate-off
  in: pod
  good:
    - {initContainers: [{name: proxy, image: a, restartPolicy: Always}]}
  bad:
    - given: {initContainers: [{name: proxy, image: a, restartPolicy: OnFailure}]}
      says: 'warning at initContainers[0].restartPolicy: Kubernetes 1.34 drops `restartPolicy` unless the feature gate `ContainerRestartRules` is on'
    - given: {volumes: [{name: model, image: {reference: a}}], containers: [{name: main, image: a, volumeMounts: [{name: model, mountPath: /m}]}]}
      says: 'warning at volumes[0].image: Kubernetes 1.34 drops an `image` volume and its mounts unless the feature gate `ImageVolume` is on'
- rule: feature-gate-off
  in: pod
  kubernetes: 35
  good:
    - {volumes: [{name: model, image: {reference: a}}]}
- rule: feature-gate-off
  in: pod
  kubernetes: 33
  bad:
    - given: {resources: {limits: {nvidia.com/gpu: 1}}}
      says: 'warning at resources: Kubernetes 1.33 drops `resources` unless the feature gate `PodLevelResources` is on'
- rule: env-invalid
  in: container
  good:
    - {env: [{name: 1st name, value: a}, {name: B, value: "", valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}
  bad:
    - given: {env: [{name: NCCL_DEBUG=INFO}]}
      says: 'error at containers[0].env[0].name: `name: NCCL_DEBUG=INFO` must be printable ASCII without `=`; Kubernetes refuses the Job [write `name: NCCL_DEBUG` and `value: INFO`]'
    - given: {env: [{name: A, value: a, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}
      says: 'error at containers[0].env[0].valueFrom: `A` has `value` and `valueFrom`, but may have only one of them; Kubernetes refuses the Job'
    - given: {env: [{name: A, valueFrom: {secretKeyRef: {key: token}}}]}
      says: 'error at containers[0].env[0].valueFrom.secretKeyRef.name: a reference to a key needs `name`; Kubernetes refuses the Job'
    - given: {envFrom: [{prefix: A_}]}
      says: 'error at containers[0].envFrom[0]: an entry of `envFrom` needs one of `configMapRef` or `secretRef`; Kubernetes refuses the Job'
- rule: env-invalid
  in: container
  kubernetes: 31
  good:
    - {env: [{name: a.b-c}]}
  bad:
    - given: {env: [{name: 1ST}]}
      says: 'error at containers[0].env[0].name: `name: 1ST` must hold only letters, digits, `_`, `-` and `.`, and not start with a digit; Kubernetes refuses the Job'
- rule: env-invalid
  in: container
  kubernetes: 35
  good:
    - {env: [{name: A, valueFrom: {fileKeyRef: {volumeName: data, path: a, key: A}}}]}
  bad:
    - given: {env: [{name: A, valueFrom: {fileKeyRef: {volumeName: other, path: a, key: A}}}]}
      says: 'error at containers[0].env[0].valueFrom.fileKeyRef.volumeName: `fileKeyRef` reads from an `emptyDir` volume, and the pod has none called `other`; Kubernetes refuses the Job'
- rule: field-ref-invalid
  in: container
  good:
    - {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}]}
  bad:
    - given: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels.app}}}]}
      says: 'error at containers[0].env[0].valueFrom.fieldRef.fieldPath: `fieldPath: metadata.labels.app` must be a single label or annotation, `metadata.name`, `metadata.namespace`, `metadata.uid`, `spec.nodeName`, `spec.serviceAccountName`, `status.hostIP`, `status.hostIPs`, `status.podIP` or `status.podIPs`; Kubernetes refuses the Job [write `metadata.labels[''app'']`]'
    - given: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.nvidia.com/gpu}}}]}
      says: 'error at containers[0].env[0].valueFrom.resourceFieldRef.resource: `resource: limits.nvidia.com/gpu` must be the `limits.` or `requests.` of `cpu`, `memory`, `ephemeral-storage` or huge pages; Kubernetes refuses the Job'
    - given: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1Mi}}}]}
      says: 'error at containers[0].env[0].valueFrom.resourceFieldRef.divisor: `divisor: 1Mi` must be `1m` or `1`; Kubernetes refuses the Job'
- rule: port-invalid
  in: container
  good:
    - {ports: [{name: rendezvous, containerPort: 65535}]}
  bad:
    - given: {ports: [{containerPort: 65536}]}
      says: 'error at containers[0].ports[0].containerPort: `containerPort: 65536` must be from 1 to 65535; Kubernetes refuses the Job'
    - given: {ports: [{name: torch-rendezvous, containerPort: 1}]}
      says: 'error at containers[0].ports[0].name: `name: torch-rendezvous` has 16 characters, and a port''s name may have 15; Kubernetes refuses the Job'
    - given: {readinessProbe: {tcpSocket: {port: "2222"}}}
      says: 'error at containers[0].readinessProbe.tcpSocket.port: `port: 2222` is text, so it is read as a port''s name, which needs a letter; Kubernetes refuses the Job [remove the quotes]'
- rule: host-port-conflict
  in: pod
  good:
    - {hostNetwork: true, containers: [{name: main, image: a, ports: [{containerPort: 22}]}]}
  bad:
    - given: {hostNetwork: true, containers: [{name: main, image: a, ports: [{containerPort: 22, hostPort: 2222}]}]}
      says: 'error at containers[0].ports[0].hostPort: `hostPort: 2222` must equal `containerPort: 22` in a pod with `hostNetwork`; Kubernetes refuses the Job [remove `hostPort`]'
    - given: {hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 22}]}, {name: b, image: a, ports: [{containerPort: 22}]}]}
      says: 'error at containers[1].ports[0].hostPort: the pod takes port 22 of its node twice; Kubernetes refuses the Job'
- rule: probe-invalid
  in: container
  good:
    - {readinessProbe: {exec: {command: [a]}, successThreshold: 2}, lifecycle: {preStop: {sleep: {seconds: 30}}}}
  bad:
    - given: {livenessProbe: {exec: {command: [a]}, successThreshold: 2}}
      says: 'error at containers[0].livenessProbe.successThreshold: `successThreshold: 2` must be 1 in a liveness or startup probe; Kubernetes refuses the Job'
    - given: {livenessProbe: {exec: {command: [a]}, tcpSocket: {port: 1}}}
      says: 'error at containers[0].livenessProbe.tcpSocket: a probe has `exec` and `tcpSocket`, but may have only one of them; Kubernetes refuses the Job'
    - given: {lifecycle: {preStop: {sleep: {seconds: 31}}}}
      says: 'error at containers[0].lifecycle.preStop.sleep.seconds: `seconds: 31` must be from 0 to the pod''s grace period of 30; Kubernetes refuses the Job [raise `terminationGracePeriodSeconds`]'
- rule: probe-invalid
  in: pod
  good:
    - {initContainers: [{name: proxy, image: a, restartPolicy: Always, startupProbe: {tcpSocket: {port: 1}}}]}
  bad:
    - given: {initContainers: [{name: proxy, image: a, startupProbe: {tcpSocket: {port: 1}}}]}
      says: 'error at initContainers[0].startupProbe: an init container that runs to its end cannot have `startupProbe`; Kubernetes refuses the Job [remove it, or make a sidecar with `restartPolicy: Always`]'
- rule: resource-name-invalid
  in: container
  good:
    - {resources: {limits: {nvidia.com/mig-1g.10gb: 1, rdma/ib: 1}}}
  bad:
    - given: {resources: {limits: {gpu: 1}, requests: {gpu: 1}}}
      says: 'error at containers[0].resources.limits.gpu: the resource `gpu` must be `cpu`, `memory`, `ephemeral-storage` or `hugepages-SIZE`, or have a domain; Kubernetes refuses the Job [did you mean `nvidia.com/gpu`?]'
    - given: {resources: {limits: {Memory: 1Gi}}}
      says: 'error at containers[0].resources.limits.Memory: the resource `Memory` must be `cpu`, `memory`, `ephemeral-storage` or `hugepages-SIZE`, or have a domain; Kubernetes refuses the Job [did you mean `memory`?]'
- rule: resource-amount-invalid
  in: container
  good:
    - {resources: {limits: {nvidia.com/gpu: 2000m, hugepages-2Mi: 4Mi, cpu: 1}}}
  bad:
    - given: {resources: {limits: {nvidia.com/gpu: 500m}}}
      says: 'error at containers[0].resources.limits["nvidia.com/gpu"]: `nvidia.com/gpu: 500m` must be an integer; Kubernetes refuses the Job'
    - given: {resources: {limits: {hugepages-2Mi: 3Mi, cpu: 1}}}
      says: 'error at containers[0].resources.limits.hugepages-2Mi: `hugepages-2Mi: 3Mi` must be a multiple of the page size; Kubernetes refuses the Job'
    - given: {resources: {limits: {hugepages-2Mi: 4Mi}}}
      says: 'error at containers[0].resources.limits.hugepages-2Mi: `hugepages-2Mi` can be asked for only together with `cpu` or `memory`; Kubernetes refuses the Job'
- rule: resource-amount-invalid
  in: object
  bad:
    - given: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a, overhead: {podFixed: {cpu: -1}}}
      says: 'error at overhead.podFixed.cpu: `cpu: -1` must not be negative; Kubernetes refuses the RuntimeClass'
- rule: request-above-limit
  in: container
  good:
    - {resources: {requests: {memory: 8G}, limits: {memory: 8Gi}}}
  bad:
    - given: {resources: {requests: {memory: 8Gi}, limits: {memory: 8G}}}
      says: 'error at containers[0].resources.requests.memory: the request of 8Gi `memory` is above its limit of 8G; Kubernetes refuses the Job [lower the request or raise the limit]'
- rule: request-above-limit
  in: container
  world: defaults
  good:
    - {resources: {limits: {cpu: 4}}}
  bad:
    - given: {resources: {requests: {cpu: 4}}}
      says: 'error at containers[0].resources.requests.cpu: the request of 4 `cpu` is above its limit of 1, which is the default of LimitRange `sizes`; Kubernetes refuses the pod [set the container''s own limit for `cpu`]'
- rule: device-limit-unequal
  in: container
  good:
    - {resources: {requests: {nvidia.com/gpu: 2}, limits: {nvidia.com/gpu: "2"}}}
  bad:
    - given: {resources: {requests: {nvidia.com/gpu: 2}}}
      says: 'error at containers[0].resources.requests["nvidia.com/gpu"]: the request of 2 `nvidia.com/gpu` needs an equal limit; Kubernetes refuses the Job [add `nvidia.com/gpu: 2` to `limits`]'
    - given: {resources: {requests: {nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 2}}}
      says: 'error at containers[0].resources.requests["nvidia.com/gpu"]: the request of 1 `nvidia.com/gpu` must equal its limit of 2; Kubernetes refuses the Job [set only the limit]'
- rule: pod-resources-invalid
  in: pod
  good:
    - {resources: {limits: {cpu: 4}}, containers: [{name: main, image: a, resources: {limits: {cpu: 4}}}]}
  bad:
    - given: {resources: {limits: {nvidia.com/gpu: 4}}}
      says: 'error at resources.limits["nvidia.com/gpu"]: `nvidia.com/gpu` can be set only on a container; Kubernetes refuses the Job'
    - given: {resources: {requests: {cpu: 2}}, containers: [{name: main, image: a, resources: {requests: {cpu: 4}}}]}
      says: 'error at resources.requests.cpu: the containers'' requests come to 4 `cpu`, more than the pod''s 2; Kubernetes refuses the Job'
    - given: {resources: {requests: {cpu: 2}}, containers: [{name: main, image: a, resources: {limits: {cpu: 4}}}]}
      says: 'error at resources.requests.cpu: the containers'' requests come to 4 `cpu`, more than the pod''s 2, once the defaults are filled in; Kubernetes refuses the pod'
- rule: resource-claim-invalid
  in: container
  good:
    - {resources: {claims: []}}
  bad:
    - given: {resources: {claims: [{name: gpus}]}}
      says: 'error at containers[0].resources.claims[0].name: the pod has no entry `gpus` in `resourceClaims`; Kubernetes refuses the Job [add one that names a ResourceClaimTemplate]'
- rule: volume-invalid
  in: pod
  good:
    - {volumes: [{name: scratch}]}
  bad:
    - given: {volumes: [{name: my_data}], containers: [{name: main, image: a, volumeMounts: [{name: my_data, mountPath: /d}]}]}
      says: 'error at volumes[0].name: `name: my_data` must hold only lower-case letters, digits and `-`, and start and end with a letter or digit; Kubernetes refuses the Job [write `my-data`]'
    - given: {volumes: [{name: data, emptyDir: {}, hostPath: {path: /d}}]}
      says: 'error at volumes[0].hostPath: volume `data` has the sources `emptyDir` and `hostPath`, but may have only one; Kubernetes refuses the Job'
    - given: {volumes: [{name: data, nfs: {server: nas, path: data}}]}
      says: 'error at volumes[0].nfs.path: `path: data` must start with `/`; Kubernetes refuses the Job'
    - given: {volumes: [{name: code, configMap: {name: code, items: [{key: a, path: ../a}]}}]}
      says: 'error at volumes[0].configMap.items[0].path: `path: ../a` must not have `..` in it; Kubernetes refuses the Job'
- rule: volume-invalid
  in: object
  good:
    - {apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: 1Gi}, accessModes: [ReadOnlyMany], csi: {driver: s3.example.com, volumeHandle: data}}}
    - {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}
  bad:
    - given: {apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: 1Gi}, accessModes: [ReadOnlyMany], local: {path: /data}}}
      says: 'error at spec.local: a `local` volume needs `nodeAffinity`; Kubernetes refuses the PersistentVolume'
    - given: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: disk.example.com, reclaimPolicy: Recycle}
      says: 'error at reclaimPolicy: `reclaimPolicy: Recycle` must be `Retain` or `Delete`; Kubernetes refuses the StorageClass'
    - given: {apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /a}, nodeAffinity: {}}}
      says: 'error at spec.nodeAffinity.required: `nodeAffinity` needs `required`; Kubernetes refuses the PersistentVolume'
    - given: {apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: a, volumeHandle: a, nodePublishSecretRef: {name: a}}}}
      says: 'error at spec.csi.nodePublishSecretRef.namespace: `nodePublishSecretRef` needs `namespace`; Kubernetes refuses the PersistentVolume'
- rule: file-mode-invalid
  in: pod
  good:
    - {volumes: [{name: code, downwardAPI: {defaultMode: 511}}]}
  bad:
    - given: {volumes: [{name: code, downwardAPI: {defaultMode: 755}}]}
      says: 'error at volumes[0].downwardAPI.defaultMode: the file mode 755 must be from 0 to 0777, which is 511; Kubernetes refuses the Job [write `0755`, or 493 in decimal]'
- rule: mount-invalid
  in: container
  good:
    - {volumeMounts: [{name: data, mountPath: /a, subPath: a..b}, {name: data, mountPath: /b}]}
  bad:
    - given: {volumeMounts: [{name: data, mountPath: /a, subPath: /shards}]}
      says: 'error at containers[0].volumeMounts[0].subPath: `subPath: /shards` must be a relative path; Kubernetes refuses the Job'
    - given: {volumeMounts: [{name: data, mountPath: /a, mountPropagation: Bidirectional}]}
      says: 'error at containers[0].volumeMounts[0].mountPropagation: `mountPropagation: Bidirectional` needs a privileged container; Kubernetes refuses the Job'
    - given: {volumeDevices: [{name: data, devicePath: /dev/a}]}
      says: 'error at containers[0].volumeDevices[0].name: volume `data` is not a claim, so it cannot be a block device; Kubernetes refuses the Job'
- rule: mount-without-volume
  in: container
  good:
    - {volumeMounts: [{name: data, mountPath: /a}]}
  bad:
    - given: {volumeMounts: [{name: date, mountPath: /a}]}
      says: 'error at containers[0].volumeMounts[0].name: the pod has no volume `date`; Kubernetes refuses the Job [did you mean `data`?]'
- rule: security-context-invalid
  in: container
  good:
    - {securityContext: {privileged: true, runAsUser: 0}}
  bad:
    - given: {securityContext: {privileged: true, allowPrivilegeEscalation: false}}
      says: 'error at containers[0].securityContext.allowPrivilegeEscalation: `allowPrivilegeEscalation: false` contradicts `privileged: true`; Kubernetes refuses the Job'
    - given: {securityContext: {seccompProfile: {type: Localhost}}}
      says: 'error at containers[0].securityContext.seccompProfile.localhostProfile: `type: Localhost` needs `localhostProfile`; Kubernetes refuses the Job'
    - given: {securityContext: {procMount: Unmasked}}
      says: 'error at containers[0].securityContext.procMount: `procMount: Unmasked` needs `hostUsers: false`; Kubernetes refuses the Job'
- rule: security-context-invalid
  in: pod
  bad:
    - given: {hostNetwork: true, securityContext: {sysctls: [{name: net.core.somaxconn, value: "1"}]}}
      says: 'error at securityContext.sysctls[0].name: the sysctl `net.core.somaxconn` cannot be set in a pod with `hostNetwork`; Kubernetes refuses the Job'
    - given: {os: {name: windows}, securityContext: {fsGroup: 1}}
      says: 'error at securityContext.fsGroup: `fsGroup` cannot be set in a pod for Windows; Kubernetes refuses the Job'
- rule: pod-dns-invalid
  in: pod
  good:
    - {dnsPolicy: None, dnsConfig: {nameservers: ["fd00::1"], searches: [example.com.]}}
  bad:
    - given: {dnsPolicy: None}
      says: 'error at dnsPolicy: `dnsPolicy: None` needs `dnsConfig.nameservers`; Kubernetes refuses the Job'
    - given: {hostAliases: [{ip: nas.example.com}]}
      says: 'error at hostAliases[0].ip: `ip: nas.example.com` must be an IP address; Kubernetes refuses the Job'
- rule: pod-invalid
  in: pod
  good:
    - {hostname: worker, activeDeadlineSeconds: 1}
  bad:
    - given: {containers: []}
      says: 'error at containers: a pod needs `containers`; Kubernetes refuses the Job'
    - given: {activeDeadlineSeconds: 0}
      says: 'error at activeDeadlineSeconds: `activeDeadlineSeconds: 0` must be from 1 to 2147483647; Kubernetes refuses the Job'
    - given: {serviceAccountName: Trainer}
      says: 'error at serviceAccountName: `serviceAccountName: Trainer` must hold only lower-case letters, digits, `-` and `.`, and start and end with a letter or digit; Kubernetes refuses the Job [write `trainer`]'
    - given: {nodeName: a, schedulingGates: [{name: b}]}
      says: 'error at nodeName: `nodeName` and `schedulingGates` exclude each other; Kubernetes refuses the pod'
- rule: pod-invalid
  in: pod
  kubernetes: 35
  good:
    - {hostnameOverride: a}
  bad:
    - given: {hostnameOverride: a, hostNetwork: true}
      says: 'error at hostNetwork: `hostNetwork` and `hostnameOverride` exclude each other; Kubernetes refuses the Job'
- rule: job-field-invalid
  in: job
  good:
    - {spec: {backoffLimit: 0}}
  bad:
    - given: {spec: {backoffLimit: -1}}
      says: 'error at spec.backoffLimit: `backoffLimit: -1` must not be negative; Kubernetes refuses the Job'
    - given: {spec: {completionMode: indexed}}
      says: 'error at spec.completionMode: `completionMode: indexed` must be `NonIndexed` or `Indexed`; Kubernetes refuses the Job [did you mean `Indexed`?]'
- rule: job-indexing-invalid
  in: job
  good:
    - {spec: {completionMode: Indexed, completions: 2, backoffLimitPerIndex: 0, maxFailedIndexes: 2}}
  bad:
    - given: {spec: {completionMode: Indexed, parallelism: 2}}
      says: 'error at spec.parallelism: an indexed Job that sets `parallelism` needs `completions` too; Kubernetes refuses the Job [add `completions: 2`]'
    - given: {spec: {completionMode: Indexed, completions: 2, backoffLimitPerIndex: 0, maxFailedIndexes: 3}}
      says: 'error at spec.maxFailedIndexes: `maxFailedIndexes: 3` is more than the Job''s 2 completions; Kubernetes refuses the Job'
    - given: {spec: {completionMode: Indexed, completions: 1, parallelism: 100001}}
      says: 'error at spec.parallelism: `parallelism: 100001` may be at most 100000 in this indexed Job; Kubernetes refuses the Job'
    - given: {spec: {backoffLimitPerIndex: 1}}
      says: 'error at spec.backoffLimitPerIndex: `backoffLimitPerIndex` needs `completionMode: Indexed`; Kubernetes refuses the Job'
- rule: job-restart-policy
  in: pod
  good:
    - {restartPolicy: OnFailure}
  bad:
    - given: {restartPolicy: Always}
      says: 'error at restartPolicy: a Job''s pods need `restartPolicy: Never` or `OnFailure`, not `Always`; Kubernetes refuses the Job'
    - given: {restartPolicy: ""}
      says: 'error at restartPolicy: a Job''s pods need `restartPolicy: Never` or `OnFailure`, and the default is `Always`; Kubernetes refuses the Job'
    - given: {restartPolicy: never}
      says: 'error at restartPolicy: a Job''s pods need `restartPolicy: Never` or `OnFailure`, not `never`; Kubernetes refuses the Job'
- rule: job-selector-invalid
  in: job
  good:
    - {spec: {manualSelector: true, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}}
  bad:
    - given: {spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}}
      says: 'error at spec.selector: Kubernetes generates a Job''s `selector`, and this one differs from it; Kubernetes refuses the Job [remove `selector`]'
    - given: {spec: {template: {metadata: {labels: {job-name: other}}}}}
      says: 'error at spec.template.metadata.labels.job-name: Kubernetes sets the pod label `job-name` itself, so it cannot be `other`; Kubernetes refuses the Job [remove the label]'
    - given: {spec: {manualSelector: true}}
      says: 'error at spec.selector: `manualSelector: true` needs a `selector` that matches the labels of the pods; Kubernetes refuses the Job'
- rule: job-selector-invalid
  in: job
  world: none
  good:
    - {metadata: {uid: u1}, spec: {selector: {matchLabels: {batch.kubernetes.io/controller-uid: u1}}, template: {metadata: {labels: {controller-uid: u1}}}}}
- rule: pod-failure-policy-invalid
  in: job
  good:
    - {spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: NotIn, values: [0, 42]}}, {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}}
  bad:
    - given: {spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [137, 42]}}]}}}
      says: 'error at spec.podFailurePolicy.rules[0].onExitCodes.values: exit codes must be listed once each, in ascending order; Kubernetes refuses the Job [write `[42, 137]`]'
    - given: {spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [1], containerName: mian}}]}}}
      says: 'error at spec.podFailurePolicy.rules[0].onExitCodes.containerName: the pod has no container `mian`; Kubernetes refuses the Job [did you mean `main`?]'
    - given: {spec: {podFailurePolicy: {rules: [{action: FailJob}]}}}
      says: 'error at spec.podFailurePolicy.rules[0]: a rule needs one of `onExitCodes` or `onPodConditions`; Kubernetes refuses the Job'
    - given: {spec: {podFailurePolicy: {rules: []}, template: {spec: {restartPolicy: OnFailure}}}}
      says: 'error at restartPolicy: a Job with a `podFailurePolicy` needs `restartPolicy: Never`, not `OnFailure`; Kubernetes refuses the Job [set `restartPolicy: Never` on the pod]'
- rule: job-success-policy-invalid
  in: job
  good:
    - {spec: {completionMode: Indexed, completions: 4, successPolicy: {rules: [{succeededIndexes: "0,2-3", succeededCount: 3}]}}}
  bad:
    - given: {spec: {completionMode: Indexed, completions: 4, successPolicy: {rules: [{succeededIndexes: "0,2-3", succeededCount: 4}]}}}
      says: 'error at spec.successPolicy.rules[0].succeededCount: `succeededCount: 4` is more than the 3 that can succeed; Kubernetes refuses the Job'
    - given: {spec: {completionMode: Indexed, completions: 4, successPolicy: {rules: [{succeededIndexes: 0-4}]}}}
      says: 'error at spec.successPolicy.rules[0].succeededIndexes: `succeededIndexes: 0-4` must be indexes below 4 in ascending order; Kubernetes refuses the Job [write them like `0,2-3`]'
- rule: reference-missing
  in: pod
  world: classes
  good:
    - {serviceAccountName: default, priorityClassName: system-node-critical, runtimeClassName: sandbox}
    - {volumes: [{name: a, secret: {secretName: a, optional: true}}, {name: b, configMap: {name: kube-root-ca.crt}}]}
  bad:
    - given: {serviceAccountName: trainer}
      says: 'error at serviceAccountName: ServiceAccount `trainer` does not exist, so no pod can be created [add the ServiceAccount, or correct the name]'
    - given: {priorityClassName: hihg}
      says: 'error at priorityClassName: PriorityClass `hihg` does not exist, so no pod can be created [did you mean `high`?]'
    - given: {runtimeClassName: nvidia}
      says: 'error at runtimeClassName: RuntimeClass `nvidia` does not exist, so no pod can be created [add the RuntimeClass, or correct the name]'
    - given: {volumes: [{name: a, persistentVolumeClaim: {claimName: data}}, {name: b, persistentVolumeClaim: {claimName: data}}]}
      says: 'warning at volumes[0].persistentVolumeClaim.claimName: PersistentVolumeClaim `data` does not exist, so the pods wait and do not start [add the PersistentVolumeClaim, or correct the name]'
    - given: {imagePullSecrets: [{name: registry}]}
      says: 'warning at imagePullSecrets[0].name: Secret `registry` does not exist, so images are pulled without its credentials [add the Secret, or correct the name]'
- rule: reference-missing
  in: job
  world: none
  bad:
    - given: {metadata: {namespace: nlp}}
      says: 'error at metadata.namespace: Namespace `nlp` does not exist, so nothing can be created in it [add the Namespace, or correct the name]'
- rule: referenced-key-missing
  in: container
  world: settings
  good:
    - {env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: rate}}}]}
  bad:
    - given: {env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: rates}}}]}
      says: 'warning at containers[0].env[0].valueFrom.configMapKeyRef.key: ConfigMap `settings` has no key `rates`, so the pods do not start [did you mean `rate`?]'
- rule: pod-class-conflict
  in: pod
  world: classes
  good:
    - {priorityClassName: high, priority: 100}
  bad:
    - given: {priority: 100}
      says: 'error at priority: `priority: 100` is not the `0` that a pod without `priorityClassName` gets; Kubernetes refuses the pod [remove `priority`, and choose a PriorityClass that has it]'
    - given: {priorityClassName: high, preemptionPolicy: Never}
      says: 'error at preemptionPolicy: `preemptionPolicy: Never` is not the `PreemptLowerPriority` that PriorityClass `high` gives; Kubernetes refuses the pod [remove `preemptionPolicy`, and choose a PriorityClass that has it]'
    - given: {runtimeClassName: sandbox, nodeSelector: {pool: gpu}}
      says: 'error at nodeSelector.pool: the pod selects `pool: gpu`, but RuntimeClass `sandbox` selects `cpu`; Kubernetes refuses the pod'
    - given: {overhead: {cpu: 1}}
      says: 'error at overhead: `overhead` is not that of the pod''s RuntimeClass; Kubernetes refuses the pod [remove `overhead`]'
- rule: outside-limit-range
  in: container
  world: defaults
  good:
    - {resources: {limits: {memory: 16Gi}}}
  bad:
    - given: {resources: {limits: {memory: 17Gi}}}
      says: 'error at containers[0].resources.limits.memory: container `main` has a limit of 17Gi `memory`, but LimitRange `sizes` allows at most 16Gi; Kubernetes refuses the pod'
    - given: {resources: {requests: {memory: 1Ki}}}
      says: 'error at containers[0].resources.requests.memory: container `main` has a request of 1Ki `memory`, but LimitRange `sizes` requires at least 1Mi; Kubernetes refuses the pod'
    - given: {resources: {requests: {cpu: 100m}}}
      says: 'error at containers[0].resources.limits.cpu: container `main` has a limit of 1 `cpu`, but LimitRange `sizes` requires a limit of at most 4 times the request of 100m; Kubernetes refuses the pod'
- rule: outside-limit-range
  in: object
  world: defaults
  bad:
    - given: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Ti}}}}
      says: 'error at spec.resources.requests.storage: the claim asks for 2Ti `storage`, but LimitRange `sizes` allows at most 1Ti; Kubernetes refuses the claim'
- rule: resource-quota-exceeded
  in: container
  world: quota
  good:
    - {resources: {limits: {cpu: 1, nvidia.com/gpu: 4}}}
  bad:
    - given: {resources: {limits: {cpu: 1, nvidia.com/gpu: 8}}}
      says: 'error at containers: one pod takes 8 of `requests.nvidia.com/gpu`, but ResourceQuota `team` allows 4 in total; Kubernetes refuses the pod'
- rule: resource-quota-exceeded
  in: object
  world: quota
  bad:
    - given: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Ti}}}}
      says: 'error at spec.resources.requests.storage: the claim takes 2Ti of `requests.storage`, but ResourceQuota `team` allows 1Ti in total; Kubernetes refuses the claim'
- rule: resource-quota-unspecified
  in: container
  world: quota
  good:
    - {resources: {requests: {cpu: 1}}}
  bad:
    - given: {resources: {}}
      says: 'error at containers[0].resources: container `main` must set `requests.cpu` under ResourceQuota `team`; Kubernetes refuses the pod'
- rule: resource-quota-partial
  in: job
  world: quota
  good:
    - {spec: {parallelism: 2, template: {spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 4}}}]}}}}
  bad:
    - given: {spec: {parallelism: 3, template: {spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 4}}}]}}}}
      says: 'warning at containers: `requests.cpu: 8` in ResourceQuota `team` leaves room for 2 pods at a time, and the Job wants 3'
- rule: pod-security
  in: container
  world: baseline
  good:
    - {securityContext: {capabilities: {add: [CHOWN]}}}
  bad:
    - given: {securityContext: {capabilities: {add: [CHOWN, IPC_LOCK]}}}
      says: 'error at containers[0].securityContext.capabilities.add: the `baseline` Pod Security level of namespace `default` forbids adding `IPC_LOCK`; Kubernetes refuses the pod'
- rule: pod-security
  in: pod
  world: baseline
  bad:
    - given: {hostIPC: true}
      says: 'error at hostIPC: the `baseline` Pod Security level of namespace `default` forbids `hostIPC`; Kubernetes refuses the pod [for shared memory, mount an `emptyDir` with `medium: Memory`]'
- rule: pod-security
  in: container
  world: restricted
  good:
    - {securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}
  bad:
    - given: {securityContext: {runAsNonRoot: true}}
      says: 'error at containers[0].securityContext: the `restricted` Pod Security level of namespace `default` requires `allowPrivilegeEscalation: false`, `capabilities: {drop: [ALL]}` and `seccompProfile: {type: RuntimeDefault}` in the `securityContext` of container `main`; Kubernetes refuses the pod'
- rule: pod-security-warned
  in: pod
  world: warned
  good:
    - {hostIPC: false}
  bad:
    - given: {hostIPC: true, hostPID: true}
      says: 'warning at hostPID: the `baseline` Pod Security level of namespace `default` forbids `hostPID`; Kubernetes only warns of it'
- rule: claim-invalid
  in: object
  good:
    - {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteMany], storageClassName: "", resources: {requests: {storage: 1Gi}}}}
  bad:
    - given: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [RWX], resources: {requests: {storage: 1Gi}}}}
      says: 'error at spec.accessModes[0]: `RWX` in `accessModes` must be `ReadWriteOnce`, `ReadOnlyMany`, `ReadWriteMany` or `ReadWriteOncePod`; Kubernetes refuses the claim [write `ReadWriteMany`]'
    - given: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteMany]}}
      says: 'error at spec.resources.requests.storage: a claim needs a size in `resources.requests.storage`; Kubernetes refuses the claim'
    - given: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}, dataSource: {kind: VolumeSnapshot, name: a}}}
      says: 'warning at spec.dataSource: Kubernetes drops a `dataSource` that is not a claim or a VolumeSnapshot, so the volume starts empty [check its `apiGroup` and `kind`, or use `dataSourceRef`]'
- rule: data-key-invalid
  in: object
  good:
    - {apiVersion: v1, kind: ConfigMap, data: {.env: a}}
  bad:
    - given: {apiVersion: v1, kind: ConfigMap, data: {src/train.py: a}}
      says: 'error at data["src/train.py"]: the key `src/train.py` must be up to 253 letters, digits, `-`, `_` and `.`; Kubernetes refuses the ConfigMap [use a plain key, and give its path in the volume''s `items`]'
    - given: {apiVersion: v1, kind: ConfigMap, data: {a: a}, binaryData: {a: AAEC}}
      says: 'error at binaryData.a: the key `a` is in `data` too; Kubernetes refuses the ConfigMap'
- rule: data-too-large
  in: object
  good:
    - {apiVersion: v1, kind: ConfigMap, data: {a: x*1048573}, binaryData: {b: AAEC}}
  bad:
    - given: {apiVersion: v1, kind: ConfigMap, data: {a: x*1048574}, binaryData: {b: AAEC}}
      says: 'error at data: the values hold 1,048,577 bytes, and at most 1,048,576 are allowed; Kubernetes refuses the ConfigMap [put large files in the image or on a volume]'
    - given: {apiVersion: v1, kind: Secret, stringData: {a: x*1048577}}
      says: 'error at data: the values hold 1,048,577 bytes, and at most 1,048,576 are allowed; Kubernetes refuses the Secret [put large files in the image or on a volume]'
- rule: secret-incomplete
  in: object
  good:
    - {apiVersion: v1, kind: Secret, type: kubernetes.io/tls, data: {tls.crt: ""}, stringData: {tls.key: ""}}
  bad:
    - given: {apiVersion: v1, kind: Secret, type: kubernetes.io/tls, data: {tls.crt: ""}}
      says: 'error at type: a Secret of type `kubernetes.io/tls` needs `tls.key`; Kubernetes refuses the Secret'
    - given: {apiVersion: v1, kind: Secret, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: text}}
      says: 'error at type: a Secret of type `kubernetes.io/dockerconfigjson` needs a JSON object in `.dockerconfigjson`; Kubernetes refuses the Secret'
- rule: service-invalid
  in: object
  good:
    - {apiVersion: v1, kind: Service, spec: {clusterIP: None}}
  bad:
    - given: {apiVersion: v1, kind: Service, spec: {selector: {a: b}}}
      says: 'error at spec.ports: a Service that is not headless needs `ports`; Kubernetes refuses the Service'
    - given: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80, nodePort: 30080}]}}
      says: 'error at spec.ports[0].nodePort: `nodePort` needs `type: NodePort` or `LoadBalancer`; Kubernetes refuses the Service'
    - given: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}], loadBalancerSourceRanges: [10.0.0.0/8]}}
      says: 'error at spec.loadBalancerSourceRanges: `loadBalancerSourceRanges` needs `type: LoadBalancer`; Kubernetes refuses the Service'
- rule: network-policy-invalid
  in: object
  good:
    - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, egress: [{to: [{ipBlock: {cidr: 10.0.0.1/8, except: [10.01.0.0/16]}}, {podSelector: {}, namespaceSelector: {}}]}]}}
  bad:
    - given: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, egress: [{to: [{ipBlock: {cidr: 10.0.0.1}}]}]}}
      says: 'error at spec.egress[0].to[0].ipBlock.cidr: `cidr: 10.0.0.1` must be an address with a prefix length, such as `10.0.0.0/8`; Kubernetes refuses the NetworkPolicy'
    - given: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.0.0.0/8]}}]}]}}
      says: 'error at spec.egress[0].to[0].ipBlock.except[0]: `10.0.0.0/8` in `except` must be a smaller part of `10.0.0.0/8`; Kubernetes refuses the NetworkPolicy'
    - given: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8}, podSelector: {}}]}]}}
      says: 'error at spec.egress[0].to[0].ipBlock: a peer with a selector takes no `ipBlock`; Kubernetes refuses the NetworkPolicy [make it an entry of its own]'
    - given: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, ingress: [{from: [{}]}]}}
      says: 'error at spec.ingress[0].from[0]: a peer needs `podSelector`, `namespaceSelector` or `ipBlock`; Kubernetes refuses the NetworkPolicy'
- rule: port-invalid
  in: object
  good:
    - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, ingress: [{ports: [{port: 29500, endPort: 29500}]}]}}
  bad:
    - given: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, ingress: [{ports: [{port: 29500, endPort: 29499}]}]}}
      says: 'error at spec.ingress[0].ports[0].endPort: `endPort: 29499` needs a number in `port` that is not above it; Kubernetes refuses the NetworkPolicy'
- rule: disruption-budget-invalid
  in: object
  good:
    - {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {maxUnavailable: 0}}
    - {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 100%}}
  bad:
    - given: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 101%}}
      says: 'error at spec.minAvailable: `minAvailable: 101%` must be an unquoted number, or a percentage up to `100%`; Kubernetes refuses the PodDisruptionBudget'
    - given: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1, maxUnavailable: 0}}
      says: 'error at spec.maxUnavailable: a budget cannot have both `minAvailable` and `maxUnavailable`; Kubernetes refuses the PodDisruptionBudget [keep one]'
- rule: rbac-invalid
  in: object
  good:
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  bad:
    - given: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{resources: [pods], verbs: [get]}]}
      says: 'error at rules[0].apiGroups: a rule needs `apiGroups`; Kubernetes refuses the Role'
    - given: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: a}]}
      says: 'error at subjects[0].namespace: a ServiceAccount in a ClusterRoleBinding needs `namespace`; Kubernetes refuses the ClusterRoleBinding'
- rule: pod-security-label-invalid
  in: object
  good:
    - {apiVersion: v1, kind: Namespace, metadata: {labels: {pod-security.kubernetes.io/warn-version: v1.34}}}
  bad:
    - given: {apiVersion: v1, kind: Namespace, metadata: {labels: {pod-security.kubernetes.io/enforce: Baseline}}}
      says: 'error at metadata.labels["pod-security.kubernetes.io/enforce"]: `pod-security.kubernetes.io/enforce: Baseline` must be `privileged`, `baseline` or `restricted`; Kubernetes refuses the Namespace [did you mean `baseline`?]'
    - given: {apiVersion: v1, kind: Namespace, metadata: {labels: {pod-security.kubernetes.io/enforced: baseline}}}
      says: 'warning at metadata.labels["pod-security.kubernetes.io/enforced"]: Pod Security has no setting `enforced`, so the label does nothing [did you mean `enforce`?]'
- rule: limit-range-invalid
  in: object
  good:
    - {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, min: {cpu: 1}, max: {cpu: 1}}]}}
  bad:
    - given: {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, min: {cpu: 2}, max: {cpu: 1}}]}}
      says: 'error at spec.limits[0].min.cpu: for `cpu`, `min` is 2, which is above the `max` of 1; Kubernetes refuses the LimitRange'
    - given: {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Pod, default: {cpu: 2}}]}}
      says: 'error at spec.limits[0].default: `type: Pod` takes no `default`; Kubernetes refuses the LimitRange'
- rule: resource-quota-invalid
  in: object
  good:
    - {apiVersion: v1, kind: ResourceQuota, spec: {hard: {requests.nvidia.com/gpu: 8, count/jobs.batch: 8}}}
    - {apiVersion: v1, kind: ResourceQuota, spec: {hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: DoesNotExist}]}}}
  bad:
    - given: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {gpus: 8}}}
      says: 'error at spec.hard.gpus: a quota cannot count `gpus`; Kubernetes refuses the ResourceQuota [did you mean `requests.nvidia.com/gpu`?]'
    - given: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {cpu: 8}, scopes: [BestEffort]}}
      says: 'error at spec.scopes[0]: the scope `BestEffort` cannot count `cpu`; Kubernetes refuses the ResourceQuota'
    - given: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {secrets: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: Exists}]}}}
      says: 'error at spec.scopeSelector.matchExpressions[0]: the scope `PriorityClass` cannot count `secrets`; Kubernetes refuses the ResourceQuota'
    - given: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: DoesNotExist}]}}}
      says: 'error at spec.scopeSelector.matchExpressions[0].operator: the scope `BestEffort` takes only `operator: Exists`; Kubernetes refuses the ResourceQuota'
- rule: pod-class-invalid
  in: object
  good:
    - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1000000000}
  bad:
    - given: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1000000001}
      says: 'error at value: `value: 1000000001` may be at most 1000000000; Kubernetes refuses the PriorityClass'
    - given: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: NVIDIA}
      says: 'error at handler: `handler: NVIDIA` must hold only lower-case letters, digits and `-`, and start and end with a letter or digit; Kubernetes refuses the RuntimeClass [write `nvidia`]'
- rule: controller-invalid
  in: object
  good:
    - {apiVersion: apps/v1, kind: StatefulSet, spec: {selector: {matchLabels: {a: b}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a, volumeMounts: [{name: data, mountPath: /d}]}]}}}}
    - {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}
  bad:
    - given: {apiVersion: apps/v1, kind: Deployment, spec: {selector: {matchLabels: {a: b}}, template: {spec: {containers: [{name: a, image: a}]}}}}
      says: 'error at spec.selector: `selector` does not match the labels of the pod template; Kubernetes refuses the Deployment'
    - given: {apiVersion: apps/v1, kind: DaemonSet, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
      says: 'error at restartPolicy: `restartPolicy: Never` must be `Always` here; Kubernetes refuses the DaemonSet'
    - given: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: daily, jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}
      says: 'error at spec.schedule: `schedule: daily` must have five fields; Kubernetes refuses the CronJob'
