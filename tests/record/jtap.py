"""A reader of recordings that shares nothing with jouletap's, after docs/recording-format.md."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

SIGNATURE = b"\x89JTAP\r\n\x1a"
SYNC = b"\xd3\xf7\x63\x6b"
HEAD = struct.Struct("<4s4sIIII")
WRAP = 1 << 64

Fields = dict[str, Any]

TALLY = (
    "recent_watts:f32 recent_from:moment latest_watts:f32 until:moment blur:u moved:moment "
    "doubt:f64 counts:u health:u lost:u gaps:u resets:u implausibles:u counts_high:u "
    "peak_watts:f32 peak_second:u period_us:u absurd_samples:u contradictions:u followed:u"
)
CHANNEL = (
    "name:text symbol:text label:text domain:text covers:text identity:text "
    "period_seconds:f64 wraps_at:f64 kind:u scope:u point:u flags:u"
)
INPUT = CHANNEL + (
    " power:u modulus:u step:u period:u window:u sampling:u patience:u "
    "unit:f64 min_watts:f64 max_watts:f64 model_error:f64"
)
SOURCE = "name:text summary:text reason:text remedy:text state:u error:u"
TRACK = "input_count:u flags:u hidden:u needed:u"
DOMAIN = (
    "name:text channel:text covers:text reason:text method:u point:u flags:u remainder:u "
    "tracks:numbers"
)


@dataclass
class Chunk:
    kind: bytes
    sequence: int
    payload: bytes
    offset: int = 0

    def encode(self) -> bytes:
        size, check = len(self.payload), zlib.crc32(self.payload)
        head = HEAD.pack(SYNC, self.kind, self.sequence, size, check, 0)[:-4]
        return head + struct.pack("<I", zlib.crc32(head)) + self.payload


def chunks(data: bytes) -> Iterator[Chunk]:
    """The whole ones."""
    if data[:12] not in [SIGNATURE + struct.pack("<I", version) for version in (1, 2)]:
        raise ValueError("not a recording of version 1 or 2")
    at = 12
    while at + HEAD.size <= len(data):
        sync, kind, sequence, size, payload_check, head_check = HEAD.unpack_from(data, at)
        if sync != SYNC or head_check != zlib.crc32(data[at : at + 20]):
            at += 1
            continue
        payload = data[at + HEAD.size : at + HEAD.size + size]
        if zlib.crc32(payload) == payload_check:
            yield Chunk(kind, sequence, payload, at)
        at += HEAD.size + size


def signed(code: int) -> int:
    return -(code + 1) // 2 if code & 1 else code // 2


class Payload:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def more(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> bytes:
        self.at += size
        return self.data[self.at - size : self.at]

    def u(self) -> int:
        value = shift = 0
        while True:
            (byte,) = self.take(1)
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def f32(self) -> float:
        return float(struct.unpack("<f", self.take(4))[0])

    def f64(self) -> float:
        return float(struct.unpack("<d", self.take(8))[0])

    def text(self) -> str | None:
        size = self.u()
        return self.take(size - 1).decode(errors="replace") if size else None

    def numbers(self) -> list[int]:
        return [self.u() for _ in range(self.u())]

    def fields(self, layout: str) -> Fields:
        pairs = (field.split(":") for field in layout.split())
        return {name: getattr(self, kind)() for name, kind in pairs}

    def records(self, layout: str) -> list[Fields]:
        return [self.fields(layout) for _ in range(self.u())]

    def tally(self, time: int, tally: Fields | None = None) -> Fields:
        tally = tally or zero_tally()
        bits = self.u()
        for bit, field in enumerate(TALLY.split()):
            name, kind = field.split(":")
            if bits >> bit & 1:
                tally[name] = time + signed(self.u()) if kind == "moment" else getattr(self, kind)()
        return tally

    def value(self, state: Fields) -> int:
        code = self.u()
        if code == 1:
            state.update(self.fields("grain:u grains:u"))
        elif code:
            state["grains"] += signed(code - 2)
        return int(state["grain"] * state["grains"] % WRAP) if code else 0

    def edge(self, track_count: int) -> Fields:
        edge = self.fields("time:u asleep:u")
        edge["tracks"] = [[self.tally(edge["time"]) for _ in range(2)] for _ in range(track_count)]
        return edge

    def handover(self) -> Fields | None:
        time = self.u()
        if not time:
            return None
        return {"time": time, "choice": self.u(), "tallies": [self.tally(time) for _ in range(2)]}


def zero_tally() -> Fields:
    return {field.split(":")[0]: 0 for field in TALLY.split()} | {
        "grain": 0,
        "grains": 0,
        "watts": 0,
    }


def description(chunk: Chunk) -> Fields:
    payload = Payload(chunk.payload)
    found = payload.fields("writer:text host:text boot_id:text")
    found["command"] = [payload.text() for _ in range(payload.u())]
    found |= payload.fields("begin:u begin_unix:u interval:u pid:u cpus:u model:text")
    for name, layout in [("sources", SOURCE), ("inputs", INPUT), ("tracks", TRACK)]:
        found[name] = payload.records(layout)
    found["domains"] = payload.records(DOMAIN)
    found["total"] = payload.fields(DOMAIN)
    found["series"] = payload.records(CHANNEL + " activity:u")
    found["edge"] = payload.edge(len(found["tracks"]))
    return found


def period(tally: Fields, sensor: Fields) -> int:
    return max(sensor["period"], tally["period_us"] * 1000)


def move(tally: Fields, sensor: Fields, value: int, time: int) -> None:
    unit = sensor["unit"]
    if sensor["power"]:
        elapsed, before = time - tally["until"], tally["watts"]
        watts = tally["watts"] = tally["latest_watts"] = value * unit
        nanojoules = (before + watts) / 2 * elapsed + 0.5
        if 0 <= nanojoules < 1e18:
            tally["counts"] = (tally["counts"] + int(nanojoules)) % WRAP
        tally["doubt"] += (abs(watts - before) + sensor["step"] * unit) / 2 * (elapsed * 1e-9)
    elif value:
        tally["counts"] = (tally["counts"] + value) % WRAP
        took = max(time - tally["moved"], period(tally, sensor)) + 1
        tally["latest_watts"] = value * unit / (took * 1e-9)
        tally["moved"] = time
    elif sensor["min_watts"] and time - tally["moved"] > period(tally, sensor):
        tally["blur"] += time - tally["moved"]


def ticks(chunk: Chunk, inputs: list[Fields]) -> Iterator[tuple[int, list[Fields]]]:
    """Each tick's time, and the inputs' tallies, which the next tick changes."""
    payload = Payload(chunk.payload)
    tallies = [zero_tally() for _ in inputs]
    time = gap = read = 0
    while payload.more():
        head, took = payload.u(), payload.u()
        gap += signed(head >> 2)
        time += gap
        if head & 1:
            read = int.from_bytes(payload.take((len(inputs) + 7) // 8), "little")
        for index, (tally, sensor) in enumerate(zip(tallies, inputs)):
            if read >> index & 1:
                tally["blur"] = took + sensor["window"] + period(tally, sensor)
                move(tally, sensor, payload.value(tally), time)
                tally["until"] = time
        while head & 2 and (extra := payload.u()):
            number = payload.u()
            if extra == 1:
                payload.tally(time, tallies[number])
            elif extra == 3:
                payload.handover()
        yield time, tallies


def levels(chunk: Chunk) -> Iterator[tuple[int, int, float]]:
    """Series, time and value."""
    payload, time = Payload(chunk.payload), 0
    while payload.more():
        series = payload.u()
        time += signed(payload.u())
        yield series, time, payload.f64()


def closing(chunk: Chunk, track_count: int) -> Fields:
    payload = Payload(chunk.payload)
    found = payload.fields("exit_status:u signal:u")
    found["activity"] = [payload.f64() for _ in range(8)]
    found["edge"] = payload.edge(track_count)
    return found
