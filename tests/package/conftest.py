import shutil
import subprocess
from functools import cache

import pytest


@pytest.fixture(scope="session")
def python(tmp_path_factory):
    """The Python of a version: the one on the PATH, or else conda-forge's."""

    @cache
    def find(version):
        found = shutil.which(f"python{version}")
        if found and not subprocess.run([found, "-V"], capture_output=True).returncode:
            return found
        assert shutil.which("micromamba"), f"put python{version} or micromamba on the PATH"
        prefix = tmp_path_factory.mktemp("python") / version
        words = ["micromamba", "create", "--quiet", "--yes", "--prefix", prefix]
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*words, *channel, f"python={version}"], check=True)
        return prefix / "bin/python"

    return find
