"""The styles and scripts. All come from this package or from Plotly's, never from another host."""

import asyncio
import gzip
import hashlib
from functools import cache
from importlib.resources import files

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from tossup.pages.frame import plotly_script

_OWN, _SHARED = files(__package__) / "static", files("tossup.pages") / "templates"
_SOURCES = {
    "console.css": lambda: (
        (_SHARED / "page.css").read_bytes() + (_OWN / "console.css").read_bytes()
    ),
    "console.js": lambda: (_SHARED / "charts.js").read_bytes() + (_OWN / "console.js").read_bytes(),
    "plotly.js": lambda: plotly_script().encode(),
}


async def send(request: Request) -> Response:
    if (name := request.path_params["name"]) not in _SOURCES:
        raise HTTPException(404)
    tag, packed = await asyncio.to_thread(_packed, name)
    headers = {"etag": tag, "cache-control": "no-cache", "vary": "accept-encoding"}
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    if request.headers.get("if-none-match") == tag:
        return Response(None, 304, headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(packed, 200, headers | {"content-encoding": "gzip"}, kind)
    return Response(await asyncio.to_thread(gzip.decompress, packed), 200, headers, kind)


@cache
def _packed(name: str) -> tuple[str, bytes]:
    content = _SOURCES[name]()
    return f'W/"{hashlib.sha256(content).hexdigest()[:16]}"', gzip.compress(content, 5)
