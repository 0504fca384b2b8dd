"""Headless Chromium, driven through the DevTools protocol over a pair of pipes."""

from __future__ import annotations

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = 120  # seconds
ON_3_AND_4 = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "-"]
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
]

Json = dict[str, Any]


class Browser:
    """One tab. `events` holds what the browser has told of since the page was opened."""

    def __init__(self) -> None:
        self.profile = tempfile.mkdtemp(prefix="jouletap-browser-")
        self.events: list[Json] = []
        self.unread = b""
        self.calls = 0
        self.session: Json = {}
        self.start()
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def start(self) -> None:
        its_input, self.commands = os.pipe()
        self.answers, its_output = os.pipe()

        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # it refuses root otherwise
        self.process = subprocess.Popen(
            [*ON_3_AND_4, str(CHROMIUM), *FLAGS, *sandbox, f"--user-data-dir={self.profile}"],
            stdin=its_input,
            stdout=its_output,
            stderr=subprocess.DEVNULL,
        )
        os.close(its_input)
        os.close(its_output)

    def close(self) -> None:
        os.close(self.commands)  # which ends it
        self.process.wait(PATIENCE)
        os.close(self.answers)
        shutil.rmtree(self.profile, ignore_errors=True)

    def receive(self) -> Json:
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.answers], [], [], PATIENCE)
            data = os.read(self.answers, 1 << 20) if ready else b""
            if not data:
                raise RuntimeError("the browser does not answer")
            self.unread += data
        text, _, self.unread = self.unread.partition(b"\0")
        message: Json = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **parameters: object) -> Json:
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": parameters, **self.session}
        os.write(self.commands, json.dumps(request).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.calls:
            pass
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        result: Json = answer["result"]
        return result

    def open(
        self,
        page: Path,
        width: int = 1000,
        scheme: str = "light",
        scale: float = 1,
        media: str = "screen",
    ) -> None:
        size = {"width": width, "height": 900, "deviceScaleFactor": scale}
        self.call("Emulation.setDeviceMetricsOverride", mobile=False, **size)
        preference = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", media=media, features=[preference])
        self.events.clear()
        self.call("Page.navigate", url=page.resolve().as_uri())
        while not self.told("Page.loadEventFired"):
            self.receive()

    def told(self, method: str) -> list[Json]:
        return [event["params"] for event in self.events if event["method"] == method]

    def evaluate(self, expression: str) -> Any:
        answer = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{expression}: {answer['result']}")
        return answer["result"].get("value")

    def mouse(self, kind: str, place: tuple[float, float], **more: object) -> None:
        self.call("Input.dispatchMouseEvent", type=kind, x=place[0], y=place[1], **more)
        self.evaluate("new Promise((done) => requestAnimationFrame(() => done()))")

    def drag(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        self.mouse("mousePressed", start, button="left", clickCount=1)
        self.mouse("mouseMoved", end, button="left")
        self.mouse("mouseReleased", end, button="left", clickCount=1)

    def press(self, key: str) -> None:
        native = {"Tab": {"windowsVirtualKeyCode": 9}, "Enter": {"text": "\r"}}
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, **native.get(key, {}))

    def tap(self, place: tuple[float, float]) -> None:
        finger = {"x": place[0], "y": place[1]}
        self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[finger])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.evaluate("new Promise((done) => requestAnimationFrame(() => done()))")

    def screenshot(self, down_to: str = "body") -> bytes:
        """A PNG of the page, as far as the end of an element."""
        box = f"document.querySelector({down_to!r}).getBoundingClientRect()"
        width, height = self.evaluate(f"[innerWidth, Math.ceil({box}.bottom + scrollY) + 20]")
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
        shot = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=height > 900)
        return base64.b64decode(shot["data"])

    def pdf(self) -> bytes:
        return base64.b64decode(
            self.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"]
        )
