"""psycopg2, imported so that a module can say that it is missing."""

from __future__ import annotations

try:
    import psycopg2
    import psycopg2.extensions
    from psycopg2 import sql
except ImportError:
    HAS_PSYCOPG2 = False
    psycopg2 = sql = None  # type: ignore[assignment]
else:
    HAS_PSYCOPG2 = True

__all__ = ["HAS_PSYCOPG2", "psycopg2", "sql"]
