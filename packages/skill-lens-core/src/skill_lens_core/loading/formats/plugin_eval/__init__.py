"""Read the suites of `claude plugin eval`."""

from skill_lens_core.loading.formats.plugin_eval.cases import read_plugin_case
from skill_lens_core.loading.formats.plugin_eval.layout import find_case_directories

__all__ = ["find_case_directories", "read_plugin_case"]
