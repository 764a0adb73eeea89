"""A stand-in for Pyroscope's ingest API on the loopback, with its default rules and limits.

It decodes pprof by itself, so it shares nothing with memtrace's encoder.
"""
import gzip
import re
import ssl
import threading
import time
from collections import defaultdict, namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from harness import TIMEOUT, output_of

MAX_BYTES, MAX_SAMPLES, MAX_FRAMES, MAX_SERIES, MAX_LABELS = 4 << 20, 16000, 1000, 5000, 30
BURST, BYTES_PER_SECOND = 2_000_000, 4_000_000
MAX_AGE, MAX_AHEAD = 3600, 600

# `stack` has names alone, from the root: Pyroscope erases addresses.
Sample = namedtuple("Sample", "labels stack values")
Profile = namedtuple("Profile", "types time duration samples size")
Request = namedtuple("Request", "path headers body time")
# In place of a status: the request is read, and then gets no answer.
HANG, CLOSE = "hang", "close"


class Refusal(Exception):
    pass


def require(condition, status, reason):
    if not condition:
        raise Refusal(status, reason)


def varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7f) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def message(data):
    """The values of each field of a protobuf message, by its number."""
    fields, at = defaultdict(list), 0
    while at < len(data):
        tag, at = varint(data, at)
        value, at = varint(data, at)
        require(tag & 7 in (0, 2), 422, "pprof has no such wire type")
        if tag & 7:
            value, at = data[at:at + value], at + value
        fields[tag >> 3].append(value)
    return fields


def last(fields, number):
    return fields[number][-1] if fields[number] else 0


def packed(chunks):
    data, numbers, at = b"".join(chunks), [], 0
    while at < len(data):
        number, at = varint(data, at)
        numbers.append(number)
    return numbers


def by_id(records):
    table = {last(fields, 1): fields for fields in map(message, records)}
    require(0 not in table and len(table) == len(records), 422, "ids must be unique, and not 0")
    return table


def name_of(types):
    if "wall" in types:
        return "wall"
    for name in types:
        if "cpu" in name:
            return "process_cpu"
        if re.search("alloc_|inuse_|space|objects", name):
            return "memory"
    return types[-1]


def parse_name(name):
    match = re.fullmatch(r"([A-Za-z0-9_./-]+)\{([^}]*)\}", name)
    require(match, 400, "bad name")
    pairs = [pair.partition("=")[::2] for pair in match[2].split(",") if match[2]]
    require(all(re.fullmatch(r"[A-Za-z0-9_.]+", key) and value for key, value in pairs), 400,
            "bad label")
    return [("service_name", match[1]), *pairs]


def checked_labels(pairs):
    labels = {key.replace(".", "_"): value for key, value in pairs}
    require(len(labels) == len(pairs) <= MAX_LABELS, 400, "labels repeat, or are too many")
    for key, value in labels.items():
        require(re.fullmatch(r"[A-Za-z_]\w{0,1023}", key, re.A) and 0 < len(value.encode()) <= 2048,
                400, f"bad label {key}")
    return labels


def decode(data, common_labels):
    top = message(data)
    strings = [text.decode() for text in top[6]]
    require(strings[0] == "", 422, "the first string must be empty")
    *types, period = ((strings[last(fields, 1)], strings[last(fields, 2)])
                      for fields in map(message, top[1] + top[11][-1:]))
    require(not any("-" in name for name, _ in types), 422, "a sample type has a -")
    require(len(top[2]) <= MAX_SAMPLES, 422, "too many samples")
    name = name_of([name for name, _ in types])
    functions, mappings, frames, series = by_id(top[5]), by_id(top[3]), {}, {}
    for number, location in by_id(top[4]).items():
        require(last(location, 2) in (0, *mappings) and location[4], 422, "a location has no name")
        frames[number] = [strings[last(functions[last(message(line), 1)], 2)]
                          for line in location[4]]
    samples = []
    for sample in map(message, top[2]):
        key, values = tuple(sample[3]), packed(sample[2])
        if key not in series:
            own = [(strings[last(pair, 1)], strings[last(pair, 2)]) for pair in map(message, key)]
            series[key] = checked_labels([("__name__", name), ("__delta__", "false"),
                                          *common_labels, *own])
        stack = [frame for number in packed(sample[1]) for frame in frames[number]]
        require(len(values) == len(types), 422, "a sample lacks a value")
        # Pyroscope would drop or cut these without a word.
        require(0 < max(values) < 1 << 63 and 0 < len(stack) <= MAX_FRAMES, 422, "a lossy sample")
        samples.append(Sample(series[key], tuple(reversed(stack)),
                              {name: value for (name, _), value in zip(types, values)}))
    return Profile([":".join((name, *kind, *period)) for kind in types], last(top, 9),
                   last(top, 10), samples, len(data))


def make_certificate(path, subject):
    """The paths of a self-signed certificate and its key."""
    key = path.with_suffix(".key")
    output_of("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
              "-nodes", "-subj", f"/CN={path.name}", "-addext", f"subjectAltName={subject}",
              "-out", path, "-keyout", key)
    return path, key


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, text, headers = self.server.answer(
            Request(self.path, self.headers, body, time.monotonic()))
        if status == HANG:
            self.server.closing.wait()
        if status in (HANG, CLOSE):
            self.close_connection = True
            return
        self.send_response(status)
        for name, value in {"Content-Length": len(text), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


class Pyroscope(ThreadingHTTPServer):
    """`script` has answers for the next requests: a status, or (status, text, headers).

    After those, `outage` answers all, unless it is None. `broken_rules` should stay empty.
    """

    def __init__(self, *script, outage=None, prefix="", authorization=None, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.outage = list(script), outage
        self.prefix, self.authorization = prefix, authorization
        self.requests, self.profiles, self.broken_rules, self.series = [], [], [], set()
        self.burst = self.allowance = BURST
        self.last_time = time.monotonic()
        self.changed, self.closing = threading.Condition(), threading.Event()
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}{prefix}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.socket.close()

    def handle_error(self, *_):
        """A client may leave at any time."""

    def wait_for(self, condition):
        with self.changed:
            assert self.changed.wait_for(lambda: self.broken_rules or condition(), TIMEOUT)
            assert not self.broken_rules

    def answer(self, request):
        with self.changed:
            self.requests.append(request)
            self.changed.notify_all()
            planned = self.script.pop(0) if self.script else self.outage
            if planned:
                return planned if isinstance(planned, tuple) else (planned, b"", {})
            if request.headers["Authorization"] != self.authorization:
                return 401, f"unknown: {request.headers['Authorization']}".encode(), {}
            try:
                return self.ingest(request), b"", {}
            except Exception as error:
                self.broken_rules.append(repr(error))
                return error.args[0] if isinstance(error, Refusal) else 422, b"", {}

    def ingest(self, request):
        url = urlsplit(request.path)
        query = {key: value for key, (value,) in parse_qs(url.query, errors="strict").items()}
        require(url.path == f"{self.prefix}/ingest", 404, url.path)
        require(query["format"] == "pprof" and "multipart" not in request.headers["Content-Type"]
                and int(query["from"]) <= int(query["until"]), 400, url.query)
        data = gzip.decompress(request.body)
        require(len(data) <= MAX_BYTES, 413, "too large")
        require(len(data) <= BURST, 429, "over the burst")
        self.allowance = min(self.burst,
                             self.allowance + (request.time - self.last_time) * BYTES_PER_SECOND)
        self.last_time = request.time
        if len(data) > self.allowance:
            return 429
        self.allowance -= len(data)
        profile = decode(data, [("pyroscope_spy", query["spyName"]), *parse_name(query["name"])])
        require(-MAX_AHEAD < time.time() - profile.time / 1e9 < MAX_AGE, 422, "out of date")
        self.series |= {tuple(sample.labels.items()) for sample in profile.samples}
        require(len(self.series) <= MAX_SERIES, 429, "too many series")
        self.profiles.append(profile)
        return 200

    def samples(self):
        with self.changed:
            return [sample for profile in self.profiles for sample in profile.samples]
