from tests.office import certificates, office  # noqa: F401
