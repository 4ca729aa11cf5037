"""One model request through LangChain."""
