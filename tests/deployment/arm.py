"""Works out what the compiled template would deploy. It knows only the functions that the template uses."""

import json
import operator
import re
import uuid

from tests.fakes.entra import APP_ID, DIRECT_LINE_SECRET, TENANT
from tests.fakes.monitors import INSTRUMENTATION_KEY
from tests.needs import ROOT

TEMPLATES = ROOT / "deploymentTemplates"
GROUP = "/subscriptions/ours/resourceGroups/bot"
INGESTION = "https://westeurope-5.in.applicationinsights.azure.com"
ROLES = {guid: name for name, guid in json.loads((TEMPLATES / "modules/roles.json").read_text()).items()}
_TOKENS = re.compile(r"'(?:[^']|'')*'|-?\d+|\w+|\S")


def _guid(*parts):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, repr(parts)))


def _given_by_azure(kind, name):
    """What Azure adds to a resource once it is there."""
    return {
        "userAssignedIdentities": {
            "clientId": APP_ID if name.endswith("-bot") else _guid(name),
            "principalId": name,
            "tenantId": TENANT,
        },
        "components": {"ConnectionString": f"InstrumentationKey={INSTRUMENTATION_KEY};IngestionEndpoint={INGESTION}/"},
        "databaseAccounts": {"documentEndpoint": f"https://{name}.documents.azure.com:443/"},
        "storageAccounts": {"primaryEndpoints": {"blob": f"https://{name}.blob.core.windows.net/"}},
        "accounts": {"endpoint": f"https://{name}.openai.azure.com/"},
        "managedEnvironments": {"defaultDomain": "calm-sea.westeurope.azurecontainerapps.io"},
        "registries": {"loginServer": f"{name}.azurecr.io"},
        "vaults": {"vaultUri": f"https://{name}.vault.azure.net/"},
    }[kind]


def _resource_id(within, kind, *names):
    provider, *kinds = kind.split("/")
    return "/".join([within, "providers", provider, *(f"{k}/{n}" for k, n in zip(kinds, names, strict=True))])


_PLAIN = {
    "concat": lambda *lists: [item for each in lists for item in each],
    "createArray": lambda *items: list(items),
    "createObject": lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
    "empty": operator.not_,
    "extensionResourceId": _resource_id,
    "format": str.format,
    "guid": _guid,
    "items": lambda table: [{"key": key, "value": value} for key, value in table.items()],
    "length": len,
    "listChannelWithKeys": lambda *_: {"setting": {"sites": [{"key": DIRECT_LINE_SECRET}]}},
    "map": lambda items, function: list(map(function, items)),
    "mul": operator.mul,
    "not": operator.not_,
    "replace": str.replace,
    "split": str.split,
    "string": str,
    "subscriptionResourceId": lambda *parts: _resource_id("/subscriptions/ours", *parts),
    "tenant": lambda: {"tenantId": TENANT},
    "toLower": str.lower,
    "union": lambda *tables: {key: value for table in tables for key, value in table.items()},
    "uniqueString": lambda *parts: _guid(*parts).replace("-", "")[:13],
}


def _parse(tokens):
    """Into a constant, (".", value, key) or (function, *arguments)."""
    token = tokens.pop(0)
    if token.startswith("'"):
        return token[1:-1].replace("''", "'")
    if not token[0].isalpha():
        return int(token)
    node = [token]
    while tokens.pop(0) != ")":
        if tokens[0] != ")":
            node.append(_parse(tokens))
    node = tuple(node)
    while tokens and tokens[0] in ".[":
        if tokens.pop(0) == ".":
            node = (".", node, tokens.pop(0))
        else:
            node, _ = (".", node, _parse(tokens)), tokens.pop(0)
    return node


class Deployment:
    def __init__(self, parameters, template=None, group=GROUP):
        self._template = template or json.loads((TEMPLATES / "main.json").read_text())
        assert parameters.keys() <= self._template["parameters"].keys()
        self._parameters, self._group, self._modules = parameters, group, {}
        self.resources = []
        for resource in self._template["resources"]:
            copies = self._value(resource["copy"]["count"]) if "copy" in resource else 1
            for index in range(copies if self._value(resource.get("condition", True)) else 0):
                self._add(resource, {"index": index})
        self.outputs = self._value(self._template.get("outputs", {}))

    def all(self, kind):
        return [each for each in self.resources if each["type"].endswith(f"/{kind}")]

    def one(self, kind):
        [found] = self.all(kind)
        return found

    def client_id(self, identity):
        return _given_by_azure("userAssignedIdentities", identity)["clientId"]

    def grants(self):
        """(identity's name, role, scope) for each role that is given."""
        return {
            (it["principalId"], ROLES[it["roleDefinitionId"].rpartition("/")[2]], each.get("scope") or it["scope"])
            for each in [*self.all("roleAssignments"), *self.all("sqlRoleAssignments")]
            for it in [each["properties"]]
        }

    def _add(self, resource, local):
        if resource["type"] == "Microsoft.Resources/deployments":
            self.resources += self._module(self._value(resource["name"])).resources
            return
        made = self._value({key: value for key, value in resource.items() if key != "copy"}, local)
        self.resources.append(made | {"id": _resource_id(self._group, made["type"], *made["name"].split("/"))})

    def _module(self, name):
        if name not in self._modules:
            modules = (each for each in self._template["resources"] if each["type"].endswith("Resources/deployments"))
            [module] = [each for each in modules if self._value(each["name"]) == name]
            given = {key: each["value"] for key, each in self._value(module["properties"]["parameters"]).items()}
            group = self._group
            if "resourceGroup" in module:
                subscription, within = self._value([module["subscriptionId"], module["resourceGroup"]])
                group = f"/subscriptions/{subscription}/resourceGroups/{within}"
            self._modules[name] = Deployment(given, module["properties"]["template"], group)
        return self._modules[name]

    def _value(self, value, local=None):
        if isinstance(value, dict):
            return {self._value(key, local): self._value(each, local) for key, each in value.items()}
        if isinstance(value, list):
            return [self._value(each, local) for each in value]
        if isinstance(value, str) and value.startswith("["):
            return self._run(_parse(_TOKENS.findall(value[1:-1])), local or {})
        return value

    def _run(self, node, local):
        if not isinstance(node, tuple):
            return node
        name, *arguments = node
        if name == "if":
            return self._run(arguments[1 if self._run(arguments[0], local) else 2], local)
        if name == "lambda":
            return lambda item: self._run(arguments[1], local | {arguments[0]: item})
        own = {
            ".": operator.getitem,
            "copyIndex": lambda *_: local["index"],
            "lambdaVariables": local.__getitem__,
            "parameters": self._parameter,
            "reference": self._reference,
            "resourceGroup": lambda: {"id": self._group, "location": "westeurope"},
            "resourceId": lambda *parts: _resource_id(self._group, *parts),
            "variables": self._variable,
        }
        return (_PLAIN | own)[name](*(self._run(each, local) for each in arguments))

    def _parameter(self, name):
        given = self._parameters
        return given[name] if name in given else self._value(self._template["parameters"][name]["defaultValue"])

    def _variable(self, name):
        for loop in self._template["variables"].get("copy", ()):
            if loop["name"] == name:
                return [self._value(loop["input"], {"index": index}) for index in range(self._value(loop["count"]))]
        return self._value(self._template["variables"][name])

    def _reference(self, resource, _version):
        kind, name = resource.split("/")[-2:]
        return {"outputs": self._module(name).outputs} if kind == "deployments" else _given_by_azure(kind, name)
