"""`POST /webhook`: check the signature, store the event, answer. GitHub waits ten seconds and asks once."""

import hashlib
import hmac
import json
from collections.abc import Callable, Mapping
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import SecretStr

from oddlane.jobs.errors import UnableError, UsageError

LARGEST_DELIVERY = 25 * 1024 * 1024


def webhook_routes(secret: SecretStr | None, take: Callable[[str, object], bool]) -> APIRouter:
    """`take` gets the event's name and its payload, and says whether there is anything new to do."""
    router = APIRouter()

    @router.post("/webhook")
    async def webhook(request: Request) -> JSONResponse:
        if secret is None:
            raise HTTPException(403, "ODDLANE_WEBHOOK_SECRET is not set, so every delivery is refused.")
        body = await _signed_body(request, secret)
        accepted = await run_in_threadpool(_hand_over, take, request.headers, body)
        return JSONResponse({"accepted": accepted}, 202 if accepted else 200)

    return router


async def _signed_body(request: Request, secret: SecretStr) -> bytearray:
    signature = request.headers.get("x-hub-signature-256")
    if signature is None:
        raise HTTPException(401, "The delivery is not signed. Give the webhook its secret.")
    too_large = HTTPException(413, "GitHub sends at most 25 MB.")
    if int(request.headers.get("content-length", 0)) > LARGEST_DELIVERY:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_DELIVERY:
            raise too_large
    expected = hmac.new(secret.get_secret_value().encode(), body, hashlib.sha256).hexdigest()
    if not hmac.compare_digest(signature.encode(), f"sha256={expected}".encode()):
        raise HTTPException(401, "The signature doesn't match ODDLANE_WEBHOOK_SECRET.")
    return body


def _hand_over(take: Callable[[str, object], bool], headers: Mapping[str, str], body: bytearray) -> bool:
    try:
        text = body.decode()
        # A repository's webhook sends a form unless it is told otherwise.
        payload = json.loads(parse_qs(text)["payload"][0] if text.startswith("payload=") else text)
    except (ValueError, KeyError, RecursionError):
        raise HTTPException(400, "The body is not JSON.") from None
    try:
        return take(headers.get("x-github-event", ""), payload)
    except UsageError as error:
        raise HTTPException(400, str(error)) from None
    except UnableError:
        raise HTTPException(503, "The database is away. The poll will find this event later.") from None
