kind: TrainingJob
name: input-folded
team: lab
runtime: plain
command:
  pip install a
  python train.py
