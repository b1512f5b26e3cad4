# New receivers and workers refuse to start until this has run, and meanwhile the old ones keep serving.
apiVersion: batch/v1
kind: Job
metadata:
  name: hookwell-migrate
spec:
  # A Job cannot be changed, so it clears itself away for the next release's.
  ttlSecondsAfterFinished: 120
  template:
    metadata:
      labels: {app.kubernetes.io/name: hookwell, app.kubernetes.io/component: migrate}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      restartPolicy: Never
      containers:
        - name: migrate
          image: hookwell
          command: [hookwell, migrate]
          env:
            - name: HOOKWELL_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: hookwell, key: HOOKWELL_DATABASE_URL}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
