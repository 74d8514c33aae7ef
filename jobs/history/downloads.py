"""Reads pages and files from a feed: over HTTP, or from a folder."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from html.parser import HTMLParser
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urljoin, urlsplit

import requests

from oddlane.jobs.errors import UnableError
from oddlane.jobs.history.clones import without_credentials
from oddlane.jobs.history.pip_settings import pip_settings

CONNECT_SECONDS, READ_SECONDS = 5, 10
CHUNK_BYTES = 256 * 1024


class MissingFileError(UnableError):
    """The host answers, and has no such file."""


class UnsupportedMethodError(UnableError):
    pass


# S3 answers 403 for a missing file, unless the caller may list the bucket.
ERRORS: dict[int, type[UnableError]] = {
    **dict.fromkeys((403, 404, 410), MissingFileError),
    **dict.fromkeys((405, 501), UnsupportedMethodError),
}


def links(url: str) -> list[str]:
    """Lists a page's links, as absolute URLs with no credentials. For a folder, it lists the files."""
    if folder := _path(url):
        if not folder.is_dir():
            raise MissingFileError(f"{url} is not a folder.")
        if not (folder / "index.html").exists():
            return [path.as_uri() for path in folder.iterdir()]
        page, text = f"{folder.as_uri()}/", (folder / "index.html").read_text(errors="replace")
    else:
        with _request("GET", url, {"Accept": "text/html"}) as response:
            page, text = response.url, response.text
    anchors = _Anchors()
    anchors.feed(text)
    return [without_credentials(urljoin(page, target)) for target in anchors.targets]


def with_credentials_of(page: str, link: str) -> str:
    """Adds the page's credentials to the link, but only if both are on the same host."""
    source, target = urlsplit(page), urlsplit(link)
    same = (source.scheme, source.netloc.rpartition("@")[2]) == (target.scheme, target.netloc)
    return target._replace(netloc=source.netloc).geturl() if same else link


def file_name(url: str) -> str:
    return unquote(urlsplit(url).path).rpartition("/")[2]


def exists(url: str) -> bool:
    if path := _path(url):
        return path.is_file()
    try:
        with suppress(UnsupportedMethodError), _request("HEAD", url):
            return True
        with _request("GET", url, {"Range": "bytes=0-0"}):
            return True
    except MissingFileError:
        return False


def download(url: str, file: IO[bytes]) -> None:
    if path := _path(url):
        with _opened(path) as source:
            shutil.copyfileobj(source, file)
    else:
        with _request("GET", url) as response:
            file.writelines(response.iter_content(CHUNK_BYTES))


@contextmanager
def random_access(url: str) -> Iterator[IO[bytes]]:
    """Opens a file for seeking. If its host serves byte ranges, only what is read is downloaded."""
    if path := _path(url):
        with _opened(path) as file:
            yield file
        return
    with _request("GET", url, {"Range": "bytes=0-0"}) as response:
        if response.status_code == requests.codes.partial_content:
            size = int(response.headers["Content-Range"].rpartition("/")[2])
            yield io.BufferedReader(_Ranges(url, size), CHUNK_BYTES)
        else:
            with tempfile.TemporaryFile() as whole:
                whole.writelines(response.iter_content(CHUNK_BYTES))
                yield whole


def _path(url: str) -> Path | None:
    parts = urlsplit(url)
    return Path(unquote(parts.path)).absolute() if parts.scheme in ("", "file") else None


def _opened(path: Path) -> IO[bytes]:
    if not path.is_file():
        raise MissingFileError(f"{path} does not exist.")
    return path.open("rb")


@contextmanager
def _request(method: str, url: str, headers: dict[str, str] | None = None) -> Iterator[requests.Response]:
    where, timeout = without_credentials(url).partition("?")[0], (CONNECT_SECONDS, READ_SECONDS)
    try:
        with requests.request(
            method, url, headers=headers, stream=True, timeout=timeout, verify=_certificates(url)
        ) as response:
            if not response.ok:
                raise ERRORS.get(response.status_code, UnableError)(
                    f"{where} answers {response.status_code}."
                )
            yield response
    except requests.RequestException as error:
        raise UnableError(f"{where} can't be reached ({type(error).__name__}).") from None


def _certificates(url: str) -> str | bool:
    parts = urlsplit(without_credentials(url))
    if parts.scheme != "https":
        return True
    if {parts.hostname, parts.netloc} & set(pip_settings().get("trusted-host", "").split()):
        return False
    return pip_settings().get("cert") or True


class _Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        named = dict(attrs)
        if tag == "a" and (target := named.get("href")) and "data-yanked" not in named:
            self.targets.append(target)


class _Ranges(io.RawIOBase):
    def __init__(self, url: str, size: int) -> None:
        self._url, self._size, self._position = url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        end = min(self._position + len(buffer), self._size)
        if end <= self._position:
            return 0
        with _request("GET", self._url, {"Range": f"bytes={self._position}-{end - 1}"}) as response:
            content = response.content
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)
