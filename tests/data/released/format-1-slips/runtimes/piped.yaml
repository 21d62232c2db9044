kind: Runtime
name: piped
extends: plain
env: {A:b}
defaults: {command: "a | b", args: [x], restarts: 2}
