kind: Runtime
name: xgboost-distributed
description: XGBoost's collective, with its tracker on the first node
framework: xgboost
launcher: [python]
defaults:
  image: ghcr.io/kubeflow/trainer/xgboost-runtime:v2.3.0
  processes: 1
