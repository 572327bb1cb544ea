"""Runs a Ray head and one worker node on loopback, prints the address, and stops when its input ends."""

import sys

from ray._private.node import Node
from ray.cluster_utils import Cluster

if __name__ == "__main__":
    # Even with usage reporting off, Ray's API server asks cloud metadata services where it runs. Tasks do not need it.
    assert hasattr(Node, "start_api_server")
    Node.start_api_server = lambda *_, **__: None
    cluster = Cluster()
    try:
        cluster.add_node(num_cpus=0, node_ip_address="127.0.0.1", include_dashboard=False)
        cluster.add_node(num_cpus=2, node_ip_address="127.0.0.1")
        print(cluster.address, flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()
