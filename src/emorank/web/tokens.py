"""Secret tokens. A link holds one after its `#`, which reaches no log, and the page sends it as a bearer token."""

import re
import secrets
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from emorank.errors import UsageError

_SCHEME = HTTPBearer(auto_error=False)
_SHORTEST = 16


def new_token() -> str:
    return secrets.token_urlsafe(24)


def chosen_token(environment: Mapping[str, str]) -> str | None:
    """The user's own token, if they set one."""
    token = environment.get("EMORANK_TOKEN")
    if token is not None and not re.fullmatch(rf"[!-~]{{{_SHORTEST},}}", token):
        raise UsageError(
            f"EMORANK_TOKEN must have {_SHORTEST} or more ASCII characters, and no spaces. Change it, or unset it."
        )
    return token


async def _sent_token(credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_SCHEME)]) -> str:
    return credentials.credentials if credentials else ""


Bearer = Annotated[str, Depends(_sent_token)]  # the request's token, or ""


def requires(token: str, message: str) -> Callable[[str], Awaitable[None]]:
    """A dependency that refuses, with `message`, every request that lacks `token`."""

    async def check(sent: Bearer) -> None:
        if not (sent and secrets.compare_digest(sent.encode(), token.encode())):
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    return check
