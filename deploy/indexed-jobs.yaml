# A job file on Kubernetes, in four steps that each wait for the one before:
#
#   kubectl create configmap doris-etl-job --from-file=job.yaml
#   kubectl create secret generic doris-etl --from-env-file=secrets.env
#   kubectl create configmap doris-etl-run --from-literal=DATE=2026-03-01 --from-literal=WORK=s3://scratch/daily_uv
#   for step in plan run merge finish; do
#     kubectl create -f indexed-jobs.yaml -l step=$step &&
#       kubectl wait --for=condition=complete --timeout=2h job/doris-etl-$step || break
#   done
#
# secrets.env has DORIS_PASSWORD and the AWS_* variables. Shards and merges do not read the job
# file, so a store other than Amazon's goes there too, as AWS_ENDPOINT_URL. The image needs nothing
# but doris-etl on its path and CA certificates. --shards and --merges must equal the completions.
# Before another run, remove the last one's Jobs: kubectl delete -f indexed-jobs.yaml --ignore-not-found
apiVersion: batch/v1
kind: Job
metadata:
  name: doris-etl-plan
  labels: {step: plan}
spec:
  backoffLimit: 3
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: doris-etl
          image: registry.example.com/doris-etl:latest
          command: [doris-etl, shard, plan, "--work=$(WORK)", "--date=$(DATE)", --shards=16, --merges=4, job.yaml]
          envFrom: [configMapRef: {name: doris-etl-run}, secretRef: {name: doris-etl}]
          resources: {limits: {cpu: 4, memory: 8Gi}}
          workingDir: /job
          volumeMounts: [{name: job, mountPath: /job}]
      volumes: [{name: job, configMap: {name: doris-etl-job}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: doris-etl-run
  labels: {step: run}
spec:
  completionMode: Indexed
  completions: 16
  parallelism: 8
  backoffLimitPerIndex: 3
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: doris-etl
          image: registry.example.com/doris-etl:latest
          command: [doris-etl, shard, run, "--work=$(WORK)"]
          envFrom: [configMapRef: {name: doris-etl-run}, secretRef: {name: doris-etl}]
          resources: {limits: {cpu: 4, memory: 8Gi}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: doris-etl-merge
  labels: {step: merge}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 3
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: doris-etl
          image: registry.example.com/doris-etl:latest
          command: [doris-etl, shard, merge, "--work=$(WORK)"]
          envFrom: [configMapRef: {name: doris-etl-run}, secretRef: {name: doris-etl}]
          resources: {limits: {cpu: 4, memory: 8Gi}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: doris-etl-finish
  labels: {step: finish}
spec:
  backoffLimit: 3
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: doris-etl
          image: registry.example.com/doris-etl:latest
          command: [doris-etl, shard, finish, "--work=$(WORK)", job.yaml]
          envFrom: [configMapRef: {name: doris-etl-run}, secretRef: {name: doris-etl}]
          resources: {limits: {cpu: 4, memory: 8Gi}}
          workingDir: /job
          volumeMounts: [{name: job, mountPath: /job}]
      volumes: [{name: job, configMap: {name: doris-etl-job}}]
