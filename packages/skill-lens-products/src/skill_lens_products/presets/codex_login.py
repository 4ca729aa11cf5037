"""Read the login that `codex login` saved, and make a copy of it that cannot be refreshed."""

import json
import time
from base64 import urlsafe_b64decode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from skill_lens_products.product import SavedLogin
from skill_lens_products.trace import Json

_FILE = "auth.json"
_LOG_IN = "run `codex login`"


def read_login(environment: Mapping[str, str]) -> SavedLogin:
    """Read the saved login or API key.

    Raises ValueError, whose message never holds any of the file.
    """
    path = Path(environment.get("CODEX_HOME") or Path.home() / ".codex", _FILE)
    try:
        saved = json.loads(path.read_bytes())
        if not saved.get("tokens") or saved.get("auth_mode") == "apikey":
            return SavedLogin(_FILE, key=_text(saved, "OPENAI_API_KEY"))
        return _without_refresh(saved)
    except FileNotFoundError:
        in_a_file = 'with `cli_auth_credentials_store = "file"` in Codex\'s config.toml'
        raise ValueError(f"{path} does not exist; {_LOG_IN}, {in_a_file}") from None
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError(f"{path} holds no ChatGPT login and no API key; {_LOG_IN}") from None


def _without_refresh(saved: Json) -> SavedLogin:
    """Copy the login without its refresh token.

    A refresh token works once, so a refresh of the copy would log the user out.
    """
    tokens = {name: _text(saved["tokens"], name) for name in ("id_token", "access_token")}
    copy = {
        # In this mode Codex leaves refreshing to whoever gave it the tokens.
        "auth_mode": "chatgptAuthTokens",
        "tokens": tokens | {"refresh_token": "", "account_id": saved["tokens"].get("account_id")},
        "last_refresh": saved.get("last_refresh"),
    }
    return SavedLogin(
        _FILE,
        files={f".codex/{_FILE}": json.dumps(copy)},
        secrets={f"{_FILE} {name}": token for name, token in tokens.items()},
        # Not auth.openai.com, which refreshes and revokes tokens.
        hosts=("chatgpt.com",),
        has_expired=_has_expired(tokens["access_token"]),
    )


def _text(table: Json, key: str) -> str:
    if not isinstance(value := table[key], str) or not value.strip():
        raise ValueError(key)
    return value.strip()


def _has_expired(token: str) -> bool:
    """Whether a JWT's `exp` has passed. Any other token is left for the provider to judge."""
    with suppress(ValueError, LookupError, TypeError):
        claims = json.loads(urlsafe_b64decode(token.split(".")[1] + "=="))
        return float(claims["exp"]) <= time.time()
    return False
