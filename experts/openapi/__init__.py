"""An HTTP API, by its Swagger 2.0 or OpenAPI 3 description."""

from experts.openapi.expert import Api

__all__ = ["Api"]
