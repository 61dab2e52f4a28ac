"""The arguments of a call to someone else's code or service: checking the model's, and adding the asker's."""

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, Literal

from askdesk.asker import Asker
from askdesk.errors import ExpertError, Feedback
from askdesk.markdown import clip

Bindings = dict[str, Literal["asker.email", "asker.id", "asker.name"]]
"""Parameters that code fills in, and that the model neither sees nor sets."""


def bound_value(binding: str, asker: Asker) -> str:
    value = {"asker.email": asker.email, "asker.id": asker.verified_id, "asker.name": asker.name}[binding]
    if not value:  # An empty filter often means "everyone's".
        raise ExpertError(f"it needs the asker's {binding.removeprefix('asker.')}, which is not known in this chat")
    return value


def check_arguments(schema: Mapping[str, Any], arguments: Mapping[str, Any]) -> None:
    from jsonschema import Draft202012Validator, ValidationError, validators
    from referencing import Registry

    dialect = validators.validator_for(schema, Draft202012Validator)
    following: set[tuple[str, int]] = set()

    def follow(validator: Any, reference: str, value: object, parent: Any) -> list[Any]:
        """A Pet that is a Cat or a Dog, each of which is a Pet, would be followed for ever."""
        if (step := (reference, id(value))) in following:
            return []
        following.add(step)
        found = list(dialect.VALIDATORS["$ref"](validator, reference, value, parent) or ())
        following.remove(step)
        return found

    def multiple_of(validator: Any, step: float, value: object, parent: Any) -> list[Any]:
        """In binary, 19.99 is no multiple of 0.01."""
        odd = validator.is_type(value, "number") and step and Fraction(str(value)) % Fraction(str(step))
        return [ValidationError(f"{value} is not a multiple of {step}")] if odd else []

    def matches(validator: Any, pattern: str, value: object, parent: Any) -> Any:
        return dialect.VALIDATORS["pattern"](validator, pattern, value, parent) if is_pattern(pattern) else ()

    def or_null(check: Any) -> Any:
        """OpenAPI 3.0's `nullable`."""
        return lambda *given: () if given[2] is None and given[3].get("nullable") is True else check(*given)

    checks = {**dialect.VALIDATORS, "$ref": follow, "multipleOf": multiple_of, "pattern": matches}
    validator = validators.extend(dialect, {name: or_null(it) for name, it in checks.items()})  # type: ignore[no-untyped-call]
    # With a registry of its own, it never fetches a $ref.
    errors = validator(dict(schema), registry=Registry()).iter_errors(arguments)
    problems = [f"{'.'.join(map(str, each.path)) or 'arguments'}: {clip(each.message, 300)}" for each in errors]
    if problems:
        raise Feedback(f"bad arguments. {'; '.join(problems[:5])}")


def is_pattern(pattern: Any) -> bool:
    """Whether it can be used here. Schemas have JavaScript's syntax, such as \\p{L}, and their servers check that."""
    try:
        re.compile(pattern)
    except (re.error, TypeError):
        return False
    return True
