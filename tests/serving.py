"""A client of the daemon's HTTP server."""
import http.client
import json
import re
import socket
from collections import namedtuple
from contextlib import closing
from urllib.parse import urlsplit

from harness import TIMEOUT

Answer = namedtuple("Answer", "status headers body")
SERIES = re.compile(r'(\w+)(?:\{(.*)\})? (\S+)')
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def address_of(url):
    parts = urlsplit(url)
    return parts.hostname, parts.port


def fetch(url, path, method="GET", body=None, **headers):
    with closing(http.client.HTTPConnection(*address_of(url), timeout=TIMEOUT)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


def body_of(url, path, status=200, **options):
    answer = fetch(url, path, **options)
    assert answer.status == status, answer.body
    return answer.body


def error_of(url, path, status, **options):
    """The sentence of an error that comes as JSON."""
    error = json.loads(body_of(url, path, status, **options))
    assert (error["schema"], error["status"]) == (1, status)
    return error["error"]


def connect(url, sent=b""):
    client = socket.create_connection(address_of(url), TIMEOUT)
    client.sendall(sent)
    return client


def ask(url, path):
    """A socket that has sent a request."""
    return connect(url, f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())


def metric(url, name, **wanted):
    """The sum of the series that have these labels."""
    found = [SERIES.fullmatch(line) for line in body_of(url, "/metrics").decode().splitlines()
             if not line.startswith("#")]
    return sum(float(series[3]) for series in found if series[1] == "memtrace_" + name
               and wanted.items() <= dict(LABEL.findall(series[2] or "")).items())
