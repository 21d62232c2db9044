# A Ray cluster on the run's own pods. The function runs once, on the first node, after both have joined.
kind: TrainingJob
name: ray-line
team: demo
runtime: ray
function: ray_line.py:fit
args: {steps: 60, lr: 0.5}
nodes: 2
