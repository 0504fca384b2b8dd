"""Simulators of meters' protocols, each on a pseudo-terminal or a loopback port of its own."""

from __future__ import annotations

import contextlib
import os
import re
import select
import socket
import struct
import threading
import time
import tty
from collections.abc import Sequence
from pathlib import Path

TICK = 0.02


class Simulator:
    """A subclass is told of each command, and of the passing of time."""

    command = re.compile(rb"[^\n]*\n")

    def __init__(self) -> None:
        self.heard: list[bytes] = []
        self.readings = 0  # sent since it was last started
        self.starts: list[float] = []
        self.running = False
        self.mishap: bytes | None = None  # sent once, in place of a reading; b"" hangs up
        self.fd = -1
        self._pending = b""
        self._ending = threading.Event()
        self._cleanup = contextlib.ExitStack()

    def obey(self, command: bytes) -> None:
        raise NotImplementedError

    def tick(self) -> None:
        pass

    def begin(self) -> None:
        self.readings, self.running = 0, True
        self.starts.append(time.monotonic())

    def send(self, data: bytes) -> None:
        while data and not self._ending.is_set():
            if select.select([], [self.fd], [], TICK)[1]:
                data = data[os.write(self.fd, data) :]

    def send_reading(self, data: bytes) -> None:
        mishap, self.mishap = self.mishap, None
        if mishap == b"":
            raise ConnectionError
        self.send(mishap or data)
        self.readings += 1

    def hear(self, data: bytes) -> None:
        self._pending += data
        while match := self.command.match(self._pending):
            self._pending = self._pending[match.end() :]
            self.heard.append(match[0])
            self.obey(match[0])

    def _converse(self, fd: int) -> None:
        self.fd, self._pending, due = fd, b"", time.monotonic()
        os.set_blocking(fd, False)
        with contextlib.suppress(OSError):
            while True:
                if select.select([fd], [], [], max(due - time.monotonic(), 0))[0]:
                    data = os.read(fd, 4096)
                    if not data:
                        break
                    self.hear(data)
                elif self._ending.is_set():
                    break
                elif self.running:
                    self.tick()
                if time.monotonic() >= due:
                    due = time.monotonic() + TICK
        self.running = False

    def _spawn(self, thread: threading.Thread) -> None:
        thread.start()
        self._cleanup.callback(thread.join)
        self._cleanup.callback(self._ending.set)

    def plug_in(self, path: Path) -> None:
        """Becomes this device, until close()."""
        master, slave = os.openpty()
        self._cleanup.callback(os.close, master)
        self._cleanup.callback(os.close, slave)
        tty.setraw(slave)
        path.parent.mkdir(exist_ok=True)
        path.symlink_to(os.ttyname(slave))
        self._cleanup.callback(path.unlink)
        self._spawn(threading.Thread(target=self._converse, args=(master,)))

    def listen(self) -> str:
        """Returns its HOST:PORT."""
        server = self._cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))

        def accept() -> None:
            while not self._ending.is_set():
                if select.select([server], [], [], TICK)[0]:
                    with server.accept()[0] as connection:
                        self.connected()
                        self._converse(connection.fileno())

        self._spawn(threading.Thread(target=accept))
        return "{}:{}".format(*server.getsockname())

    def connected(self) -> None:
        pass

    def close(self) -> None:
        self._cleanup.close()


class WattsUp(Simulator):
    command = re.compile(rb"#[^;]*;")

    def __init__(self, watts: float) -> None:
        super().__init__()
        tenths = round(watts * 10)
        self.record = b"#d,-,18,%d,2277,433,5,_,_,_,973,_,_,_,_,_,95,_,_,500,1020;\r\n" % tenths

    def obey(self, command: bytes) -> None:
        self.running = False
        if command == b"#L,W,3,E,1,1;":
            self.send(self.record[17:])  # real logs start in mid-record
            self.begin()

    def tick(self) -> None:
        self.send_reading(self.record)


class Frames(Simulator):
    """Draws nothing, but for the next `busy` frames."""

    rate = 0.0

    def __init__(self) -> None:
        super().__init__()
        self.busy = self.frames = self.idle_ticks = 0

    def frame(self, busy: bool) -> bytes:
        raise NotImplementedError

    def begin(self) -> None:
        self.frames = 0
        super().begin()

    def tick(self) -> None:
        data = bytearray()
        due = int((time.monotonic() - self.starts[-1]) * self.rate) - self.frames
        self.idle_ticks += 1
        # A starved simulator falls behind, rather than silent.
        for _ in range(min(max(due, 1), 400)):
            busy = self.busy > 0
            data += self.frame(busy)
            self.frames += 1
            if busy:
                self.idle_ticks = 0
                self.busy -= 1
        self.send_reading(bytes(data))


class EnergyProbe(Frames):
    command = re.compile(rb"\x07..|[^\x07]", re.DOTALL)
    rate = 10000.0

    def __init__(self, milliwatts: Sequence[int]) -> None:
        super().__init__()
        self.milliwatts = milliwatts
        self.fields = [7, 7, 7]
        self.lost = 0

    def obey(self, command: bytes) -> None:
        replies = {1: struct.pack("<I", 20110803), 5: struct.pack("<I", 10000)}
        if command[0] in (0x0B, 0xFF):
            self.running = False
            self.send(b"\xff" * 8 if command[0] == 0xFF else b"\xac")
        elif command[0]:
            self.send(b"\0\0\xac" + replies.get(command[0], b""))
        if command[0] == 7:
            self.fields[command[1]] = command[2]
        if command[0] == 9:
            self.begin()

    def frame(self, busy: bool) -> bytes:
        words = [(self.frames + self.lost) & 0xFFFF]
        for fields, milliwatts in zip(self.fields, self.milliwatts):
            values = (milliwatts * busy, 5000, 77)
            words += [value for bit, value in enumerate(values) if fields >> bit & 1]
        return struct.pack(f"<{len(words)}H", *words)


class PowerMon(Frames):
    """Sensor n reads 12 V, and when busy 100 * (n + 1) counts of current."""

    VOLTS = 1853 * 26.52 / 4096
    AMPERES = 100 * 0.10584 / 4096 / 0.00422

    def __init__(self) -> None:
        super().__init__()
        self.sensors: list[int] = []
        self.dead: int | None = None

    def obey(self, command: bytes) -> None:
        letter, *numbers = command.split() or [b""]
        if self.running and letter != b"d":
            return
        if self.running:
            self.running = False
            self.send(b"\x20\0\0\0")
        elif letter == b"m":
            self.sensors = [bit for bit in range(16) if int(numbers[0]) >> bit & 1]
            self.send(b"M=%s\r\n" % numbers[0])
        elif letter == b"s":
            self.rate = 1024 / int(numbers[0])
            self.send(b"S=%s,%s\r\n" % (numbers[0], numbers[1]))
        elif letter == b"e":
            self.begin()
            return
        self.send(b"OK\r\n")

    def frame(self, busy: bool) -> bytes:
        data = b"\x40\0\0\x09" if self.frames % 64 == 63 else b""
        for sensor in self.sensors:
            volts, current = 1853, 100 * (sensor + 1) * busy
            if sensor == self.dead:
                volts = current = 0
            data += bytes([sensor, volts >> 4, current >> 4, (volts & 15) << 4 | current & 15])
        return data


class Yokogawa(Simulator):
    def __init__(self, watts: Sequence[bytes]) -> None:
        super().__init__()
        self.watts = watts
        self.items: dict[int, bytes] = {}
        self.count, self.header = 10, True

    def answer(self, unit: bytes) -> bytes | None:
        name, _, argument = unit.partition(b" ")
        if name == b"*IDN?":
            self.begin()
            return b"YOKOGAWA,WT333E,C2WL21011V,F1.04"
        if name == b":COMM:HEAD":
            self.header = argument != b"OFF"
        elif name == b":COMM:WAIT":
            time.sleep(0.1)
        elif name == b":NUM:NORM:NUM":
            self.count = int(argument)
        elif name.startswith(b":NUM:NORM:ITEM") and argument.startswith(b"P,"):
            self.items[int(name[14:])] = self.watts[int(argument[2:]) - 1]
        elif name == b":NUM:NORM:VAL?":
            return b",".join(self.items.get(i + 1, b"230.1E+00") for i in range(self.count))
        elif name == b":RATE?":
            return b":RATE " * self.header + b"100.0E-03"
        return b"1" if name == b":STAT:EESR?" else None

    def obey(self, command: bytes) -> None:
        answers = [answer for unit in command.strip().split(b";") if (answer := self.answer(unit))]
        if answers:
            (self.send_reading if b"VAL?" in command else self.send)(b";".join(answers) + b"\r\n")


class Lmg(Simulator):
    def __init__(self, watts: Sequence[bytes]) -> None:
        super().__init__()
        self.watts = watts
        self.line = b""

    def obey(self, command: bytes) -> None:
        if command.startswith(b":TRIG:ACT;"):
            channels = re.findall(rb":FETC:POW:ACT(\d)\?", command)
            self.line = b";".join(self.watts[int(number) - 1] for number in channels) + b"\n"
        elif command.startswith(b":INIT:CONT OFF"):
            self.running = False
        elif command == b":INIT:CONT ON\n":
            self.begin()
        elif command == b"*IDN?\n":
            self.send(b"ZES ZIMMER Electronic Systems GmbH,LMG450,01231234,3.087\n")
        elif command == b":SENS:SWE:TIME?\n":
            self.send(b"0.05\n")

    def tick(self) -> None:
        self.send_reading(self.line)


class PowerInsight(Simulator):
    """Port n draws 10 n watts."""

    command = re.compile(rb"[^;]*;")

    def connected(self) -> None:
        self.begin()

    def obey(self, command: bytes) -> None:
        port = int(command.removeprefix(b"counter:")[:-1])
        latest = b"%d:12.000000:%f:%f" % (port, port / 1.2, port * 10)
        self.send_reading(b"7:7:1400000000:5:" + latest + b":nan" * 3 + b":1.0" * 8 + b";")


class Mute(Simulator):
    def obey(self, command: bytes) -> None:
        pass


class Rude(PowerInsight):
    def obey(self, command: bytes) -> None:
        raise ConnectionError(command)
