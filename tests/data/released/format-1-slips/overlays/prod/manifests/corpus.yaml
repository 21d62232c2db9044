apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: corpus, namespace: lab}
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Ti}}}
