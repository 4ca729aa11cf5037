"""Dask is an extra. The tests that use it are in tests/cluster."""

import subprocess
import sys

from skills import case, refusal, skill


def test_a_run_imports_no_cluster_code_unasked(tmp_path):
    code = """
import sys, skill_lens_core
skill_lens_core.run_evals(".", runner="fake", store="")
print([name for name in ("dask", "skill_lens_core.execution.cluster") if name in sys.modules])
"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=skill(tmp_path, case()))
    assert printed.strip() == b"[]"


def test_without_dask_the_message_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    message = refusal(skill(tmp_path, case()), runner="fake", store="", cluster="local")
    assert "[cluster] extra" in message
