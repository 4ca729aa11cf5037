"""Agents and judges on a Dask cluster. The plan, the store, the checks and the gate stay here."""
