"""Checks traffic against GitHub's published OpenAPI files, which .ci/install/openapi.sh fetches."""

import json
from functools import cache
from pathlib import Path

from jsonschema import Draft4Validator, Draft202012Validator
from jsonschema.exceptions import best_match

FOLDER = Path(__file__).parents[3] / ".tools" / "github"


def _allow_null(schema):
    """OpenAPI 3.0's `nullable`, which JSON Schema doesn't have."""
    return {"anyOf": [{"type": "null"}, schema]} if schema.get("nullable") is True else schema


@cache
def published(name):
    path = FOLDER / f"{name}.json"
    assert path.exists(), f"{path} is missing: run .ci/install/openapi.sh"
    return json.loads(path.read_bytes(), object_hook=_allow_null if name == "api" else None)


def _follow(document, node):
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return document["components"][kind][name]


def _complaints(document, schema, value, validator=Draft4Validator):
    errors = validator({"allOf": [schema], "components": document["components"]}).iter_errors(value)
    causes = (best_match([error]) for error in errors)
    return [f"{cause.json_path}: {cause.message[-200:]}" for cause in causes]


def _json_schema(document, holder):
    return _follow(document, holder)["content"]["application/json"]["schema"]


def against_request(method, template, query, body):
    api = published("api")
    operation = api["paths"][template][method.lower()]
    parameters = [_follow(api, parameter) for parameter in operation.get("parameters", [])]
    known = {parameter["name"]: parameter["schema"] for parameter in parameters if parameter["in"] == "query"}
    typed = {name: int(value) if value.isdigit() else value for name, value in query.items()}
    complaints = _complaints(api, {"properties": known, "additionalProperties": False}, typed)
    if body is not None:
        schema = _json_schema(api, operation["requestBody"])
        complaints += _complaints(api, schema, body)
        complaints += [f"unknown field {name}" for name in body.keys() - schema["properties"].keys()]
    return complaints


def against_answer(method, template, status, answer):
    api = published("api")
    responses = api["paths"][template][method.lower()]["responses"]
    if status >= 300:
        # The description leaves out the errors and redirects that any endpoint can give.
        return _complaints(api, api["components"]["schemas"]["basic-error"], answer)
    if str(status) not in responses:
        return [f"{status} is not an answer of this endpoint"]
    return _complaints(api, _json_schema(api, responses[str(status)]), answer)


def against_delivery(event, payload):
    hooks = published("webhooks")
    operation = hooks["webhooks"][f"{event}-{payload['action']}".replace("_", "-")]["post"]
    return _complaints(hooks, _json_schema(hooks, operation["requestBody"]), payload, Draft202012Validator)
