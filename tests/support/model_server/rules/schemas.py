"""What the providers refuse in a JSON schema that they are to enforce."""

# pydantic_ai/profiles/openai.py: `_STRICT_INCOMPATIBLE_KEYS`, `OpenAIJsonSchemaTransformer`. It
# also strips `default`, `minLength` and `maxLength`, which are not confirmed to be refused.
_NOT_FOR_OPENAI = """
    oneOf patternProperties unevaluatedProperties propertyNames minProperties maxProperties
    unevaluatedItems contains minContains maxContains uniqueItems
"""
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
# platform.claude.com/docs/en/build-with-claude/structured-outputs/schema-rules
_NOT_FOR_ANTHROPIC = """
    oneOf not minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
    maxItems uniqueItems
"""


def nodes(schema, path=()):
    """The schema and every schema inside it, each with its path."""
    if not isinstance(schema, dict):
        return
    yield path, schema
    for key in ("properties", "$defs", "definitions"):
        for name, inner in schema.get(key, {}).items():
            yield from nodes(inner, (*path, key, name))
    for key in ("anyOf", "allOf", "oneOf", "prefixItems"):
        for index, inner in enumerate(schema.get(key, ())):
            yield from nodes(inner, (*path, key, str(index)))
    yield from nodes(schema.get("items"), (*path, "items"))


def openai_faults(schema):
    # The errors for `additionalProperties` and `required` are reported; the rest is our wording.
    for path, node in nodes(schema):
        where = f"In context={path}, "
        for key in _NOT_FOR_OPENAI.split():
            if key in node:
                yield f"{where}'{key}' is not permitted."
        if "format" in node and node["format"] not in _FORMATS:
            yield f"{where}'{node['format']}' is not a valid format."
        if node.get("type") == "array" and "items" not in node:
            yield f"{where}array schema missing items."
        if _is_open_object(node):
            yield f"{where}'additionalProperties' is required to be supplied and to be false."
        for name in _optional(node):
            yield (
                f"{where}'required' is required to be supplied and to be an array including "
                f"every key in properties. Missing '{name}'."
            )


def anthropic_faults(schema):
    # Our wording, after the reported "For 'number' type, properties maximum, ...".
    for _, node in nodes(schema):
        where = f"For '{node.get('type', 'any')}' type, "
        if refused := sorted(node.keys() & _NOT_FOR_ANTHROPIC.split()):
            yield f"{where}properties {', '.join(refused)} are not supported"
        if node.get("minItems", 0) > 1:
            yield f"{where}'minItems' values other than 0 or 1 are not supported"
        if "format" in node and node["format"] not in (*_FORMATS, "uri"):
            yield f"{where}format '{node['format']}' is not supported"
        if _is_open_object(node):
            yield f"{where}'additionalProperties' must be explicitly set to false"


def _is_open_object(node):
    return node.get("type") == "object" and node.get("additionalProperties") is not False


def _optional(node):
    return [name for name in node.get("properties", ()) if name not in node.get("required", ())]
