"""Arguments: this node's CPUs, then the entry. Starts Ray. The first node runs the entry once all have joined."""

import os
import socket
import subprocess
import sys
import time

cpus, *entry = sys.argv[1:]
address = os.environ["RAY_ADDRESS"]
host, port = address.rsplit(":", 1)
start = ["ray", "start", "--disable-usage-stats", "--num-cpus", cpus, "--min-worker-port=0", "--max-worker-port=0"]
start += ["--node-ip-address", os.environ["RAY_NODE_IP"]]
JOIN = """
import os, time, ray
ray.init(logging_level="ERROR")
while sum(node["Alive"] for node in ray.nodes()) < int(os.environ["NNODES"]):
    time.sleep(0.5)
"""


def is_head_up() -> bool:
    try:
        socket.create_connection((host, int(port)), 5).close()
    except OSError:
        return False
    return True


if os.environ["NODE_RANK"] == "0":
    if code := subprocess.call([*start, "--head", "--port", port]):
        sys.exit(code)
    print(f"traingen: waiting until Ray has {os.environ['NNODES']} node(s)", flush=True)
    subprocess.run([sys.executable, "-c", JOIN], check=True)
    os.execvp(entry[0], entry)
print(f"traingen: waiting for Ray's head at {address}", flush=True)
while not is_head_up():
    time.sleep(0.5)
code = subprocess.call([*start, "--address", address, "--block"])
# Once the head has gone, its pod alone says how the run ended.
sys.exit((code or 1) if is_head_up() else 0)
