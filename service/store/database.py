"""Connections and migrations. Every write goes through one connection, so transactions never race each other."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from keyplan.core.errors import KeyplanError
from keyplan.service.refusals import Refusal, disk_full, try_later
from keyplan.service.settings import Settings

log = logging.getLogger(__name__)
_PRAGMAS = ("foreign_keys = ON", "synchronous = FULL", "journal_size_limit = 8388608")


def _sqlite(file: Path, pool_size: int, begin: str, pragmas: tuple[str, ...]) -> sa.Engine:
    url = sa.URL.create("sqlite", database=str(file))
    engine = sa.create_engine(url, pool_size=pool_size, max_overflow=0, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def _configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = None
        for pragma in ("busy_timeout = 30000", *pragmas):
            connection.execute(f"PRAGMA {pragma}")

    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    return engine


def _postgres(address: str, pool_size: int, isolation: str) -> sa.Engine:
    scheme, _, rest = address.partition("://")
    try:
        if not scheme.startswith("postgres"):
            raise ValueError
        return sa.create_engine(
            f"postgresql+psycopg://{rest}",
            pool_size=pool_size,
            max_overflow=0,
            pool_pre_ping=True,
            isolation_level=isolation,
            hide_parameters=True,
            connect_args={"connect_timeout": 5},
        )
    except (ValueError, sa.exc.ArgumentError):
        form = "postgresql://USER:PASSWORD@HOST/DATABASE"
        raise KeyplanError("bad_setting", f"KEYPLAN_DATABASE_URL must have the form {form}.") from None
    except ImportError:
        raise KeyplanError("missing_extra", 'PostgreSQL needs its driver: pip install ".[postgres]".') from None


def _refusal(error: sa.exc.SQLAlchemyError) -> Refusal:
    cause = getattr(error, "orig", error)
    log.error("The database failed: %s", cause)
    sqlite_full = getattr(cause, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")
    if sqlite_full or getattr(cause, "sqlstate", "") == "53100":
        return disk_full("The database")
    return try_later("store_unavailable", "The database cannot be used; the server's log says why. Try again later.")


@contextmanager
def _transaction(engine: sa.Engine) -> Iterator[sa.Connection]:
    try:
        with engine.begin() as connection:
            yield connection
    except (sa.exc.OperationalError, sa.exc.TimeoutError) as error:
        raise _refusal(error) from error


class Database:
    """Opens the settings' database, and brings its schema up to date."""

    def __init__(self, settings: Settings, create: bool = True) -> None:
        if settings.database_url:
            address = settings.database_url.get_secret_value()
            self._writer = _postgres(address, 1, "READ COMMITTED")
            self._reader = _postgres(address, 8, "REPEATABLE READ")
        else:
            file = settings.data_dir / "keyplan.db"
            if not (create or file.exists()):
                raise KeyplanError("bad_data_dir", f"{settings.data_dir} holds no keyplan data. Check --data-dir.")
            file.touch(mode=0o600)
            self._writer = _sqlite(file, 1, "BEGIN IMMEDIATE", ("auto_vacuum = FULL", "journal_mode = WAL", *_PRAGMAS))
            self._reader = _sqlite(file, 8, "BEGIN", ())
        self._migrate()

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "keyplan.service.store:migrations")
        try:
            with self._writer.begin() as config.attributes["connection"]:
                command.upgrade(config, "head")
        except CommandError as error:
            raise KeyplanError("bad_store", f"The database is from a newer keyplan; upgrade. ({error})") from None
        except sa.exc.DBAPIError as error:
            raise KeyplanError("bad_store", f"The database cannot be opened: {error.orig}") from None

    def read(self) -> AbstractContextManager[sa.Connection]:
        """One consistent snapshot."""
        return _transaction(self._reader)

    def write(self) -> AbstractContextManager[sa.Connection]:
        """One transaction, which is on disk when the block ends."""
        return _transaction(self._writer)

    def close(self) -> None:
        self._reader.dispose()
        self._writer.dispose()
