"""A Ray cluster on loopback that talks to nothing else."""

import os
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from huggingface_hub.constants import HF_HOME

from emorank.files import cache_folder


@contextmanager
def ray_cluster(**resources):
    """Gives its address. Even without usage statistics, Ray asks cloud metadata servers unless it finds this file."""
    with TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        settings = {"HOME": home, "HF_HOME": HF_HOME, "EMORANK_CACHE": str(cache_folder("encoders").parent)}
        settings |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # the last is loopback
        with patch.dict(os.environ, settings):
            import ray

            started = ray.init("local", include_dashboard=False, logging_level="ERROR", **resources)
            try:
                yield started.address_info["gcs_address"]
            finally:
                ray.shutdown()
