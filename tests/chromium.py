"""Drives a headless Chromium over its DevTools pipe, with real keys and a real pointer."""
import json
import os
import select
import shutil
import subprocess

from harness import TIMEOUT

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe")
KEY_CODES = dict(Tab=9, Enter=13, Escape=27, End=35, Home=36, ArrowLeft=37, ArrowUp=38,
                 ArrowRight=39, ArrowDown=40)
SHIFT = 8
PROBLEMS = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded",
            "Page.javascriptDialogOpening")


class Chromium:
    """One tab. `problems` gets all that reaches its console, and `requests` each URL it loads."""

    def __init__(self, directory, zone="UTC"):
        program = shutil.which("chromium")
        assert program, "chromium is not installed"
        flags = [*FLAGS, f"--user-data-dir={directory}"] + ["--no-sandbox"] * (os.getuid() == 0)
        # It takes commands on descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0,
            env=os.environ | {"HOME": str(directory), "TZ": zone})
        self.unread, self.last_id, self.session = b"", 0, {}
        self.problems, self.requests, self.loads = [], [], 0
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        """It leaves when its pipe ends."""
        self.process.stdin.close()
        try:
            self.process.wait(TIMEOUT)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIMEOUT)[0], "chromium is silent"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "chromium ended"
            self.unread += chunk
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        method = message.get("method")
        if method in PROBLEMS:
            self.problems.append(message["params"])
        if method == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        self.loads += method == "Page.loadEventFired"
        return message

    def call(self, method, **params):
        self.last_id += 1
        command = dict(id=self.last_id, method=method, params=params, **self.session)
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.last_id:
            continue
        assert "error" not in answer, answer
        return answer["result"]

    def loading(self, action):
        """Does something that leads to another document, and waits for that."""
        loads = self.loads
        action()
        while self.loads == loads:
            self.receive()

    def open(self, url, width=1280, height=800, scheme="light"):
        self.resize(width, height)
        self.prefer(scheme)
        # A URL that differs only in its fragment would not be loaded anew.
        if self.value("location.href").partition("#")[0] == url.partition("#")[0]:
            self.loading(lambda: self.call("Page.navigate", url="about:blank"))
        self.requests.clear()
        self.loading(lambda: self.call("Page.navigate", url=url))

    def resize(self, width, height=800):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia",
                  features=[dict(name="prefers-color-scheme", value=scheme)])

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="it.textContent"):
        """An expression's value for each element `it` that a selector finds."""
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          f".map(it => {expression})")

    def text(self, selector="main"):
        return self.each(selector, "it.innerText")[0]

    def until(self, condition):
        self.value(f"""new Promise(done => {{
            const check = () => ({condition}) ? done() : setTimeout(check, 5);
            check();
        }})""")

    def press(self, *keys, shift=False):
        for key in keys:
            text = {"Enter": "\r"}.get(key, "" if key in KEY_CODES else key)
            common = dict(key=key, windowsVirtualKeyCode=KEY_CODES.get(key, 0),
                          modifiers=SHIFT * shift)
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **common)
            self.call("Input.dispatchKeyEvent", type="keyUp", **common)

    def point_in(self, selector, text=None, across=0.5):
        """Scrolls to the first such element that has this text, and gives a point in it."""
        return self.value(f"""(() => {{
            const text = {json.dumps(text)};
            const it = [...document.querySelectorAll({json.dumps(selector)})]
                .find(each => text === null || each.textContent === text);
            it.scrollIntoView({{block: 'center'}});
            const box = it.getBoundingClientRect();
            return {{x: box.left + {across} * box.width, y: box.top + box.height / 2}};
        }})()""")

    def mouse(self, kind, point):
        self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                  buttons=int(kind != "mouseReleased"), **point)

    def click(self, selector, text=None):
        point = self.point_in(selector, text)
        self.mouse("mousePressed", point)
        self.mouse("mouseReleased", point)

    def drag(self, selector, start, end):
        """From one part of an element's width to another."""
        first, last = (self.point_in(selector, across=part) for part in (start, end))
        self.mouse("mousePressed", first)
        self.mouse("mouseMoved", last)
        self.mouse("mouseReleased", last)
