"""The service's settings, read from `KEYPLAN_*` variables, and its fixed limits."""

from pathlib import Path

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from keyplan.core.errors import KeyplanError
from keyplan.core.paths import default_data_dir

MIB = 2**20
MAX_UPLOAD_BYTES = 64 * MIB
MAX_JSON_BYTES = MIB
MAX_WAITING = 256
MAX_WAIT_SECONDS = 60


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KEYPLAN_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=default_data_dir)
    api_key: SecretStr | None = None
    database_url: SecretStr | None = None
    ray_address: str | None = None
    ray_workers: int | None = Field(default=None, ge=1)
    min_free_mib: int = Field(default=100, ge=0)
    """Uploads are refused below this much free disk, which leaves room for the results of accepted work."""
    drain_seconds: float = Field(default=25, ge=0)

    @field_validator("api_key")
    @classmethod
    def _sendable(cls, key: SecretStr | None) -> SecretStr | None:
        if key is None:
            return None
        text = key.get_secret_value().strip()
        if not (text and text.isascii() and text.isprintable()):
            raise ValueError("it must be printable ASCII, so that it fits in a header")
        return SecretStr(text)


def load_settings(data_dir: Path | None) -> Settings:
    try:
        return Settings(data_dir=data_dir.expanduser()) if data_dir else Settings()
    except ValidationError as error:
        faults = (f"KEYPLAN_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise KeyplanError("bad_setting", "; ".join(faults)) from None
