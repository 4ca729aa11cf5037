"""Run and judge skill evals on any model, through pydantic-ai or LangChain."""
