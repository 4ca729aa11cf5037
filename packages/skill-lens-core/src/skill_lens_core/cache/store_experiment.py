"""The base class of an experiment that keeps its findings in the store, or reads them there."""

from skill_lens_core.cache.result_cache import ResultCache
from skill_lens_core.planning.experiment import Experiment


class StoreExperiment(Experiment):
    cache: ResultCache
    """Set by `execute`, before it calls anything but `problems`."""
