"""Requests that are generated from the OpenAPI document get answers that fit it, and no 500."""

import json
from collections import Counter
from urllib.parse import quote

import jsonschema
import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis_jsonschema import from_schema
from openapi_spec_validator import OpenAPIV31SpecValidator

from tests.support.stores import to_deploy, to_review

pytestmark = pytest.mark.slow

AWKWARD = ["", " ", "\0", "\ud800", "%", "..", "a" * 5000, -1, 0, 2**64, 1e308, None, [], {"": {}}]
JUNK = st.sampled_from(AWKWARD) | from_schema({})


def requests_for(document, path, operation, meaningful):
    """Most values fit their schema. Some are such as this store knows, and some are junk."""

    def values(name, schema):
        fitting = from_schema(schema | {"components": document["components"]})
        likely = [st.sampled_from(meaningful[name])] * 7 if name in meaningful else [fitting] * 7
        choices = [*likely, fitting, JUNK]
        return st.integers(0, len(choices) - 1).flatmap(choices.__getitem__)

    def members(schemas, required):
        each = {name: values(name, schema) for name, schema in schemas.items()}
        optional = {name: each.pop(name) for name in sorted(each.keys() - set(required))}
        return st.fixed_dictionaries(each, optional=optional)

    def parameters(place):
        own = [each for each in operation.get("parameters", ()) if each["in"] == place]
        required = [each["name"] for each in own if each["required"]]
        return members({each["name"]: each["schema"] for each in own}, required)

    body = st.just(b"")
    for kind, content in operation.get("requestBody", {}).get("content", {}).items():
        if kind == "application/json":
            schema = document["components"]["schemas"][content["schema"]["$ref"].split("/")[-1]]
            shaped = members(schema["properties"], schema.get("required", ()))
            body = shaped.map(lambda each: each | {"wait": 0} if "wait" in each else each)
            body = body.map(json.dumps)
        else:
            body = st.binary() | st.lists(JUNK.map(json.dumps)).map("\n".join)

    def request(in_path, query, headers, content):
        pairs = (
            (k, v)
            for k, each in query.items()
            for v in (each if isinstance(each, list) else [each])
        )
        url = path.format(**{name: escaped(each) for name, each in in_path.items()})
        url += "?" + "&".join(f"{name}={escaped(each)}" for name, each in pairs)
        return url, {name: escaped(each) for name, each in headers.items()}, content

    return st.builds(request, *map(parameters, ("path", "query", "header")), body)


def escaped(value):
    return quote(str(value), safe="", errors="surrogatepass").replace(".", "%2E")


def test_generated_requests(by, store, main):
    document = by.operator.get("/openapi.json").json()
    OpenAPIV31SpecValidator(document).validate()
    ids = [f"{kind} {number}" for kind in ("new", "review", "deploy") for number in range(8)]
    for id in ids:
        prepare = {"review": to_review, "deploy": to_deploy}.get(id.split()[0])
        version = (prepare(store, main, id) if prepare else store.start(main, id=id)).version
        store.run(id).claim(by="worker")
    keys = ["main/write", "main/review", "main/deploy", "main/done"]
    meaningful = {
        "id": [*ids, None],
        "graph": ["main"],
        "entry": ["default"],
        "node": keys,
        "claim": [2, 4, None],
        "version": [version],
        "path": ["provider.yaml"],
        "patch": [{"sha": "a"}, {"sha": None}, {"_laps": "x"}],
        "about": [{}, {"sha": "a"}],
        "revision": [None],
        "rename": [{}, {"main/write": "main/deploy"}],
        "since": ["30d", "2026-01-01", "9999999999d"],
        "after": [0, "1.1"],
        "nodes": [[], keys],
        "handlers": [[], ["do.write"]],
    }
    statuses = Counter()
    # Cancelling goes last, since it ends the Runs.
    for path in sorted(document["paths"], key=lambda each: each.endswith("cancel")):
        for method, operation in document["paths"][path].items():

            @seed(1)
            @settings(
                max_examples=80,
                database=None,
                deadline=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(
                requests_for(document, path, operation, meaningful),
                st.sampled_from(["operator"] * 6 + ["worker", "approver"]),
                st.just((method, path, operation)),
            )
            def send(request, role, described):
                (url, headers, content), (method, path, operation) = request, described
                response = getattr(by, role).request(method, url, headers=headers, content=content)
                status = response.status_code
                statuses[method, path, status // 100] += 1
                assert status < 500, response.text
                answers = operation["responses"]
                promised = answers.get(str(status)) or answers[f"{status // 100}XX"]
                if response.headers.get("content-type") == "application/json":
                    schema = promised["content"]["application/json"]["schema"]
                    whole = schema | {"components": document["components"]}
                    jsonschema.Draft202012Validator(whole).validate(response.json())

            send()
            assert statuses[method, path, 2], f"no {method} {path} got past the checks"
