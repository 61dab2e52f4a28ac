"""Finding what a `target` names, and reading it as a tool."""

import asyncio
import inspect
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo

from askdesk.errors import ConfigError
from askdesk.expert import schema_of
from askdesk.settings import did_you_mean
from experts.arguments import check_arguments

_importing = threading.Lock()


@dataclass(frozen=True)
class Target:
    name: str
    description: str
    schema: Mapping[str, Any]
    hidden: frozenset[str]
    """The parameters that code fills in."""
    check: Callable[[Mapping[str, Any]], dict[str, Any]]
    """The model's arguments as the function takes them, with its defaults."""
    run: Callable[[dict[str, Any]], Awaitable[object]]


def load_targets(target: str, base: Path, hidden: frozenset[str]) -> list[Target]:
    """A list of functions or tools gives several. A `ConfigError` here lacks the name of its key."""
    place, _, name = target.rpartition(":")
    module = _module(place, base)
    if not hasattr(module, name):
        raise ConfigError(f'{place} has no "{name}"{did_you_mean(name, vars(module))}')
    found = getattr(module, name)
    listed = found if isinstance(found, list | tuple) else [found]
    if not listed:
        raise ConfigError(f"{name} is an empty list")
    return [_tool(each, hidden) if hasattr(each, "tool_call_schema") else _function(each, hidden) for each in listed]


def _module(place: str, base: Path) -> ModuleType:
    path = (base / place).resolve()
    if place.endswith(".py") and not path.is_file():
        raise ConfigError(f'no file "{place}"{did_you_mean(path.name, (each.name for each in base.glob("*.py")))}')
    try:
        with _importing:
            return _run_file(path) if place.endswith(".py") else import_module(place)
    except (Exception, SystemExit) as error:
        raise ConfigError(f"{place} cannot be loaded: {type(error).__name__}: {' '.join(str(error).split())}") from None


def _run_file(path: Path) -> ModuleType:
    # Under a name of our making, so that the owner's app.py or bot.py does not replace ours.
    name = f"askdesk_function_{sha256(str(path).encode()).hexdigest()[:12]}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, path)
        assert spec and spec.loader
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # It may import the files beside it.
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _function(function: Any, hidden: frozenset[str]) -> Target:
    if not inspect.isroutine(function):
        raise ConfigError(f"is a {type(function).__name__}: name a function, a LangChain tool or a list of them")
    parameters = inspect.signature(function).parameters
    try:
        model = _arguments_model(function, [it for it in parameters.values() if it.name not in hidden])
        schema = schema_of(model)
    except Exception as error:
        problem = str(error).splitlines()[0]
        raise ConfigError(f"{function.__name__} has a parameter that JSON cannot carry: {problem}") from None

    def check(arguments: Mapping[str, Any]) -> dict[str, Any]:
        return {str(model.model_fields[field].alias): value for field, value in model.model_validate(arguments)}

    async def run(arguments: dict[str, Any]) -> object:
        by_place = [arguments.pop(name) for name, it in parameters.items() if it.kind is it.POSITIONAL_ONLY]
        # For an async function this only makes the coroutine, so one path serves both, wrapped ones too.
        result = await _in_a_thread(partial(function, *by_place, **arguments))
        if inspect.isasyncgen(result):
            return [each async for each in result]
        return await result if inspect.isawaitable(result) else result

    return Target(function.__name__, inspect.getdoc(function) or "", schema, hidden & set(parameters), check, run)


async def _in_a_thread(call: Callable[[], object]) -> Any:
    """Of its own: calls that hang would use up a pool's threads, and keep the process from ending."""
    outcome: Future[object] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                result = call()
                outcome.set_result(list(result) if isinstance(result, Iterator) else result)
            except StopIteration as error:  # asyncio cannot pass this one on, and would wait for ever.
                outcome.set_exception(RuntimeError(error))
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=work, name="function", daemon=True).start()
    return await asyncio.wrap_future(outcome)


def _arguments_model(function: Any, parameters: list[inspect.Parameter]) -> type[BaseModel]:
    hints = get_type_hints(function, include_extras=True)
    # Under aliases, as a parameter may have a name that pydantic keeps for itself, such as "json" or "copy".
    fields: dict[str, Any] = {
        f"field_{place}": (Annotated[hints.get(it.name, Any), _as_field(it), Field(alias=it.name)])
        for place, it in enumerate(parameters)
        if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
    }
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)


def _as_field(parameter: inspect.Parameter) -> Any:
    default = ... if parameter.default is parameter.empty else parameter.default
    return default if isinstance(default, FieldInfo) else Field(default)


def _tool(tool: Any, hidden: frozenset[str]) -> Target:
    from langchain_core.tools import BaseTool
    from langchain_core.utils.function_calling import convert_to_openai_function

    if inspect.isclass(tool):
        raise ConfigError(f"is the class {tool.__name__}: make an instance of it in a file of your own, and name that")
    schema = convert_to_openai_function(tool)["parameters"]
    properties = schema.get("properties", {})
    hidden &= {*properties, *tool.get_input_schema().model_fields}
    schema |= {
        "properties": {name: each for name, each in properties.items() if name not in hidden},
        "required": [name for name in schema.get("required", ()) if name not in hidden],
        "additionalProperties": False,
    }

    def check(arguments: Mapping[str, Any]) -> dict[str, Any]:
        check_arguments(schema, arguments)
        defaults = {name: each["default"] for name, each in schema["properties"].items() if each.get("default")}
        return defaults | dict(arguments)

    async def run(arguments: dict[str, Any]) -> object:
        # For a sync tool, ainvoke would borrow one of the loop's own threads.
        is_async = getattr(tool, "coroutine", type(tool)._arun is not BaseTool._arun)
        return await (tool.ainvoke(arguments) if is_async else _in_a_thread(partial(tool.invoke, arguments)))

    return Target(tool.name, tool.description, schema, hidden, check, run)
