"""Run and judge skill evals in installed agent products."""
