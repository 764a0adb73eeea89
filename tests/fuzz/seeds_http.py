"""A request for each route, and for each way of being let in."""
from urllib.parse import parse_qsl, urlsplit

import parts

MUTATIONS = 2000
REQUESTS = [
    ("/?since=2h&sort=+container&comms=&percent-limit=1", {"host": "localhost:9464"}),
    ("/metrics", {"host": "[::1]:9464", "method": "HEAD"}),
    ("/api/v1/report?sort=sym,dso&fields=+footprint&limit=5k&format=csv&field-separator=;",
     {"token": "s3cret", "authorization": "bearer  s3cret"}),
    ("/api/v1/report?since=2020-01-31T14:00+02:00&until=now&symbols=a<b,c>&dsos=d&under=main",
     {"token": "s3cret", "password": "s3cret"}),
    ("/api/v1/report?call-graph=graph,0.5&max-stack=3&caller-limit=2&containers=web", {}),
    ("/debug/pprof/profile?seconds=10", {"host": "127.0.0.2"}),
    ("/debug/pprof/profile?since=@1700000000.5", {}),
]
WORDS = [*(f"{parts.MARK}{name}\n" for name in ("busy", "path", "?format", "?sort", "?fields")),
         "/healthz", "<xmp>", "</script>", "html", "folded"]


def make(memtrace, folder):
    for number, (target, others) in enumerate(REQUESTS):
        url = urlsplit(target)
        parameters = parse_qsl(url.query, keep_blank_values=True)
        parts.write(folder / str(number), ("path", url.path), *others.items(),
                    *((f"?{name}", value) for name, value in parameters))
