"""The cases that may start Ray. pytest collects none unless it is named, as test_ray.py does:

python scripts/without_network.py pytest -p on_ray.fixtures tests/python/on_ray/cluster_runs.py
"""

import without_network

without_network.require_isolation()
