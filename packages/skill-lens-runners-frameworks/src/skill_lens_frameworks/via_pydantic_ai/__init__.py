"""One model request through pydantic-ai."""
